package db

import (
	"context"
	"database/sql"
	"errors"
)

// sqlitePen keeps every statement prepared.
type sqlitePen struct {
	pool       *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

func openSQLitePen(source string) (*sqlitePen, error) {
	pool, err := sql.Open("sqlite3", source)
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(context.Background())
	if err == nil {
		if _, err = conn.ExecContext(context.Background(), "PRAGMA journal_mode = WAL"); err != nil {
			_ = conn.Close()
		}
	}
	if err != nil {
		_ = pool.Close()
		return nil, err
	}
	return &sqlitePen{pool, conn, map[string]*sql.Stmt{}}, nil
}

func (p *sqlitePen) prepare(query string) (stmt *sql.Stmt, err error) {
	if stmt = p.statements[query]; stmt == nil {
		if stmt, err = p.conn.PrepareContext(context.Background(), query); err == nil {
			p.statements[query] = stmt
		}
	}
	return stmt, err
}

func (p *sqlitePen) begin() error  { return p.exec("BEGIN IMMEDIATE", nil) }
func (p *sqlitePen) commit() error { return p.exec("COMMIT", nil) }

func (p *sqlitePen) undo(cause error) error {
	_ = p.exec("ROLLBACK", nil) // fails when SQLite has rolled back by itself
	return explainSQLite(cause)
}

func (p *sqlitePen) exec(query string, args []any) error {
	_, err := p.count(query, args)
	return err
}

// execIf has no condition to check, since nobody else writes.
func (p *sqlitePen) execIf(_ Statement, statements []Statement) error {
	for _, s := range statements {
		if err := p.exec(s.SQL, s.Args); err != nil {
			return err
		}
	}
	return nil
}

func (p *sqlitePen) count(query string, args []any) (int64, error) {
	stmt, err := p.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.ExecContext(context.Background(), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (p *sqlitePen) query(query string, args []any) (*sql.Rows, error) {
	stmt, err := p.prepare(query)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(context.Background(), args...)
}

func (p *sqlitePen) script(text string) error {
	_, err := p.conn.ExecContext(context.Background(), text)
	return err
}

func (p *sqlitePen) close() error {
	for _, stmt := range p.statements {
		_ = stmt.Close()
	}
	return errors.Join(p.conn.Close(), p.pool.Close())
}
