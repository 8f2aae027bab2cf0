package db

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/mattn/go-sqlite3"

	"github.com/cast-runtime/cast/internal/fault"
)

// FileName is the database's name in the data folder.
const FileName = "cast.db"

// Open opens or creates the SQLite database in dir and brings it up to date. Only one process at a time can
// have a folder open.
func Open(dir string) (*DB, error) { return open(dir, FileName, "FULL") }

// OpenScratch is [Open] for a database that is to be thrown away, and so never waits for the disk.
func OpenScratch(dir string) (*DB, error) { return open(dir, FileName, "OFF") }

func open(dir, name, synchronous string) (_ *DB, err error) {
	s := &sqlite{}
	d := &DB{store: s}
	defer func() {
		if err != nil {
			_ = d.Close()
		}
	}()
	if s.unlock, err = LockFolder(dir); err != nil {
		return nil, err
	}
	path, err := filepath.Abs(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	// SQLite would make the file readable by everyone; its side files copy this mode.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}

	s.source = (&url.URL{Scheme: "file", Path: path}).String() + "?_busy_timeout=10000&_mutex=no"
	writing := s.source + "&_foreign_keys=on&_sync=" + synchronous
	if size == 0 {
		// Going over to WAL writes the file's first page. A rollback journal would guard an empty file
		// against that, at the cost of three more fsyncs.
		writing += "&_journal=MEMORY"
	}
	pen, err := openSQLitePen(writing)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	d.writer = startWriter(pen)
	if err := d.Write(migrate); err != nil {
		return nil, fmt.Errorf("prepare %s: %w", path, err)
	}
	if s.readers, err = sql.Open("sqlite3", s.source+"&_query_only=true"); err != nil {
		return nil, err
	}
	s.readers.SetMaxOpenConns(maxReaders)
	s.readers.SetMaxIdleConns(maxReaders)
	if synchronous != "OFF" {
		d.growWAL(path)
	}
	return d, nil
}

// LockFolder makes a data folder, and keeps other runtimes out of it.
func LockFolder(dir string) (unlock func() error, _ error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("another cast-runtime is using %s: stop it, or set CAST_DATA_PATH to another folder", dir)
		}
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	// A child that is being started shares the lock for a moment, so closing alone may not free it.
	return func() error { return errors.Join(syscall.Flock(int(lock.Fd()), syscall.LOCK_UN), lock.Close()) }, nil
}

type sqlite struct {
	source  string
	unlock  func() error
	readers *sql.DB
	// statements maps query text to its prepared form. Queries are constants, so it stays small.
	statements sync.Map
}

func (s *sqlite) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	cached, ok := s.statements.Load(query)
	if !ok {
		stmt, err := s.readers.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		if cached, ok = s.statements.LoadOrStore(query, stmt); ok {
			_ = stmt.Close()
		}
	}
	return cached.(*sql.Stmt).QueryContext(ctx, args...)
}

func (s *sqlite) snapshot(ctx context.Context, path string) error {
	// The readers' connections may write nothing at all, not even another file.
	source, err := sql.Open("sqlite3", s.source+"&mode=ro")
	if err != nil {
		return err
	}
	_, err = source.ExecContext(ctx, `VACUUM INTO ?`, path)
	return errors.Join(explainSQLite(err), source.Close())
}

func (s *sqlite) close() (err error) {
	if s.readers != nil {
		err = s.readers.Close()
	}
	if s.unlock != nil {
		err = errors.Join(err, s.unlock())
	}
	return err
}

// explainSQLite turns the failures that an operator can mend into faults that say so.
func explainSQLite(err error) error {
	failure, _ := errors.AsType[sqlite3.Error](err)
	switch failure.Code {
	case sqlite3.ErrFull:
		return &fault.Error{Kind: fault.Unavailable, Message: "the server's disk is full, so nothing can be stored", Cause: err}
	case sqlite3.ErrIoErr:
		return &fault.Error{Kind: fault.Unavailable, Message: "the server cannot write to its disk, which may be full", Cause: err}
	case sqlite3.ErrConstraint:
		return fmt.Errorf("%w: %w", ErrConflict, err)
	}
	return err
}
