package db

import (
	"database/sql"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/cast-runtime/cast/internal/fault"
)

// pen is the one connection that writes.
type pen interface {
	begin() error
	exec(query string, args []any) error
	execIf(condition Statement, statements []Statement) error
	count(query string, args []any) (int64, error)
	query(query string, args []any) (*sql.Rows, error)
	// script runs a migration, which is written in SQLite's words.
	script(text string) error
	commit() error
	// undo ends a transaction that has failed, and returns what to say of the cause.
	undo(cause error) error
	close() error
}

// writer holds the pen. While it waits for the disk, further changes queue up, and they all share the next fsync.
type writer struct {
	tx      Tx
	queue   chan *request
	stopped chan struct{}

	// closing is held for reading while a request is queued, so that the queue is never closed under one.
	closing sync.RWMutex
	closed  bool
}

type request struct {
	change func(*Tx) error
	done   chan error
}

func startWriter(p pen) *writer {
	w := &writer{tx: Tx{pen: p}, queue: make(chan *request, 1024), stopped: make(chan struct{})}
	go w.serve()
	return w
}

func (w *writer) write(change func(*Tx) error) error {
	r := &request{change, make(chan error, 1)}
	w.closing.RLock()
	if w.closed {
		w.closing.RUnlock()
		return fault.New(fault.Unavailable, "the server is shutting down")
	}
	w.queue <- r
	w.closing.RUnlock()
	return <-r.done
}

func (w *writer) serve() {
	defer close(w.stopped)
	var batch []*request
	for first := range w.queue {
		batch = append(batch[:0], first)
		for range len(w.queue) {
			batch = append(batch, <-w.queue)
		}
		w.settle(batch)
		clear(batch)
		// Those just answered are queued behind this goroutine, and the next commit would keep them waiting in SQLite.
		runtime.Gosched()
	}
}

// settle answers each request. One bad change must not fail its neighbours, so a batch that fails is halved.
func (w *writer) settle(batch []*request) {
	err := w.commit(batch)
	for errors.Is(err, errDeadlock) { // the other side has been let through
		err = w.commit(batch)
	}
	if err != nil && len(batch) > 1 && !Unsure(err) {
		w.settle(batch[:len(batch)/2])
		w.settle(batch[len(batch)/2:])
		return
	}
	for _, r := range batch {
		r.done <- err
	}
}

func (w *writer) commit(batch []*request) (err error) {
	defer func() {
		w.tx.gathered = nil
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in a database write: %v", p)
		}
		if err != nil {
			err = w.tx.pen.undo(err)
		}
	}()
	if err := w.tx.pen.begin(); err != nil {
		return err
	}
	for _, r := range batch {
		if err := r.change(&w.tx); err != nil {
			return err
		}
	}
	for _, gathered := range w.tx.gathered {
		if err := gathered.Flush(&w.tx); err != nil {
			return err
		}
	}
	return w.tx.pen.commit()
}

func (w *writer) close() error {
	w.closing.Lock()
	if !w.closed {
		w.closed = true
		close(w.queue)
	}
	w.closing.Unlock()
	<-w.stopped
	return w.tx.pen.close()
}
