package db

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

// A long transaction is sent in parts of at most this many statements or, roughly, bytes.
const maxUnsent, maxUnsentBytes = 1024, 16 << 20

// postgresPen holds statements back until something has to be read. A transaction that reads nothing is then one
// round trip, and needs neither BEGIN nor COMMIT.
type postgresPen struct {
	pool *sql.DB

	// The rest lasts for one transaction.
	conn   *sql.Conn
	unsent []*pgx.QueuedQuery
	size   int
	// open says that BEGIN has been sent.
	open bool
}

func (p *postgresPen) begin() (err error) {
	if p.conn, err = p.pool.Conn(context.Background()); err != nil {
		return unreachable(err)
	}
	return nil
}

func (p *postgresPen) exec(query string, args []any) error {
	p.unsent = append(p.unsent, &pgx.QueuedQuery{SQL: numbered(query), Arguments: storable(args)})
	for _, arg := range args {
		switch arg := arg.(type) {
		case string:
			p.size += len(arg)
		case []byte:
			p.size += len(arg)
		}
	}
	if len(p.unsent) > maxUnsent || p.size > maxUnsentBytes {
		return p.catchUp()
	}
	return nil
}

func (p *postgresPen) execIf(condition Statement, statements []Statement) error {
	joined := asOne(condition, statements)
	return p.exec(joined.SQL, joined.Args)
}

// catchUp sends what has been held back, in a transaction that goes on. Such transactions take turns, as all
// do on SQLite, so what one has read still holds when it writes. The turn is taken before any row is.
func (p *postgresPen) catchUp() error {
	if !p.open {
		p.open = true
		if err := p.script(`BEGIN; SELECT pg_advisory_xact_lock(` + lockSpace + `, 0)`); err != nil {
			return err
		}
	}
	return p.send()
}

func (p *postgresPen) send() error {
	if len(p.unsent) == 0 {
		return nil
	}
	batch := &pgx.Batch{QueuedQueries: p.unsent}
	p.unsent, p.size = nil, 0
	return p.direct(func(ctx context.Context, conn *pgx.Conn) error { return conn.SendBatch(ctx, batch).Close() })
}

func (p *postgresPen) direct(use func(context.Context, *pgx.Conn) error) error {
	return p.conn.Raw(func(conn any) error { return use(context.Background(), conn.(*stdlib.Conn).Conn()) })
}

func (p *postgresPen) count(query string, args []any) (n int64, _ error) {
	if err := p.catchUp(); err != nil {
		return 0, err
	}
	err := p.direct(func(ctx context.Context, conn *pgx.Conn) error {
		tag, err := conn.Exec(ctx, numbered(query), storable(args)...)
		n = tag.RowsAffected()
		return err
	})
	return n, err
}

func (p *postgresPen) query(query string, args []any) (*sql.Rows, error) {
	if err := p.catchUp(); err != nil {
		return nil, err
	}
	return p.conn.QueryContext(context.Background(), numbered(query), storable(args)...)
}

func (p *postgresPen) script(text string) error {
	if !p.open {
		if err := p.catchUp(); err != nil {
			return err
		}
	}
	return p.direct(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, inPostgres(text))
		return err
	})
}

func (p *postgresPen) commit() error {
	if p.open {
		commit := &pgx.QueuedQuery{SQL: `COMMIT`}
		// If a change has passed over a failure, PostgreSQL undoes all and says so only in the tag.
		commit.Exec(func(tag pgconn.CommandTag) error {
			if tag.String() == "ROLLBACK" {
				return pgx.ErrTxCommitRollback
			}
			return nil
		})
		p.unsent = append(p.unsent, commit)
	}
	if err := p.send(); err != nil {
		return err
	}
	p.end()
	return nil
}

func (p *postgresPen) undo(cause error) error {
	cause = explainPostgres(cause)
	if p.conn != nil && (Unsure(cause) || p.open && p.script(`ROLLBACK`) != nil) {
		_ = p.conn.Raw(func(any) error { return driver.ErrBadConn }) // which has the pool drop it
	}
	p.end()
	return cause
}

func (p *postgresPen) end() {
	if p.conn != nil {
		_ = p.conn.Close() // fails only for one that has been dropped
	}
	*p = postgresPen{pool: p.pool}
}

func (p *postgresPen) close() error { return p.pool.Close() }
