package db

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// longestSilence ends the wait for a connection that has stopped answering. It allows for the largest file.
const longestSilence = time.Minute

// lines are a replica's sockets. After a failover they may go silent and never break, and whoever waits on one would
// wait until TCP gave up, a quarter of an hour later. Ending that here covers every statement, a library's too.
type lines struct {
	dialer  pgconn.DialFunc
	silence time.Duration
	open    sync.Map // of *line
}

// line closes itself when a read or a write has waited too long. Its deadlines are the driver's to set.
type line struct {
	net.Conn
	lines *lines
}

func (all *lines) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := all.dialer(ctx, network, address)
	if err != nil {
		return nil, err
	}
	l := &line{conn, all}
	all.open.Store(l, true)
	return l, nil
}

func (all *lines) cut() {
	for l := range all.open.Range {
		l.(*line).cut()
	}
}

func (l *line) Read(p []byte) (int, error) {
	defer time.AfterFunc(l.lines.silence, l.cut).Stop()
	return l.Conn.Read(p)
}

func (l *line) Write(p []byte) (int, error) {
	defer time.AfterFunc(l.lines.silence, l.cut).Stop()
	return l.Conn.Write(p)
}

func (l *line) Close() error {
	l.lines.open.Delete(l)
	return l.Conn.Close()
}

func (l *line) cut() { _ = l.Close() } // whoever uses it gets the error
