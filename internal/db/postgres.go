package db

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math"
	"math/rand/v2"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/cast-runtime/cast/internal/fault"
)

// oldestPostgres is the first version that can end an idle session, which is how a frozen replica is found out.
const oldestPostgres = 14

// Connect joins the replicas that share a PostgreSQL database, and brings it up to date. An agent has the first
// schema of the search path to itself.
func Connect(ctx context.Context, url string, log *slog.Logger) (_ *DB, err error) {
	config, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	id := rand.Int64N(math.MaxInt32) + 1
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, answerWithin)
	sockets := &lines{dialer: conn.DialFunc, silence: longestSilence}
	conn.DialFunc = sockets.dial
	// After a failover the address may lead to a standby, whose rows are behind and whose locks are its own.
	conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	conn.RuntimeParams["application_name"] = "cast-" + strconv.FormatInt(id, 10)
	// A replica that froze in a transaction must not hold the others up.
	conn.RuntimeParams["idle_in_transaction_session_timeout"] = milliseconds(silenceAllowed)
	conn.RuntimeParams["default_transaction_isolation"] = "read committed"
	present := &era{over: make(chan struct{})}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		err := cmp.Or(insistOnDurability(ctx, conn), present.admit(ctx, conn))
		if err != nil {
			hangUp(conn) // which database/sql's driver would not
		}
		return err
	}

	p := &postgres{readers: openPool(config, maxReaders)}
	d := &DB{store: p}
	defer func() {
		if err != nil {
			_ = d.Close()
		}
	}()
	if err := p.check(ctx); err != nil {
		return nil, err
	}
	r := &replica{id: id, era: present, config: config, lines: sockets, readers: p.readers, log: log}
	if err := r.join(ctx); err != nil {
		return nil, err
	}
	d.replica = r
	d.writer = startWriter(&postgresPen{pool: openPool(config, 1)})
	d.writer.tx.replica = d.replica
	if err := d.Write(present.enter); err != nil {
		return nil, fmt.Errorf("prepare the database: %w", err)
	}
	d.Hear(eraTopic, present.hear)
	return d, d.replica.startListening(ctx)
}

// parseAddress quotes nothing of an address that it refuses, since any part might be a piece of the password.
func parseAddress(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	_, rest, _ := strings.Cut(url, "://")
	// With a later @, some of the password would be taken for the host or the database, which errors name.
	cutShort := strings.Contains(rest[strings.IndexAny(rest, "@/")+1:], "@")
	if file, missing := errors.AsType[*fs.PathError](err); missing && !cutShort {
		return nil, fmt.Errorf("it names a file that cannot be read: %w", file)
	}
	if err != nil || cutShort {
		return nil, errors.New("it must be an address such as postgres://user:password@host/database?sslmode=verify-full, " +
			"with valid options, and with any of @ / ? # % in the password or an option %-escaped")
	}
	return config, nil
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// insistOnDurability overrides the one setting with which a commit returns before it is on disk.
func insistOnDurability(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, `SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`)
	return err
}

func openPool(config *pgxpool.Config, size int) *sql.DB {
	pool := stdlib.OpenDB(*config.ConnConfig, stdlib.OptionAfterConnect(config.AfterConnect))
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	pool.SetConnMaxIdleTime(time.Minute)
	return pool
}

// PoolConfig is for a library that makes its own connections to a shared database.
func (d *DB) PoolConfig() *pgxpool.Config { return d.replica.config.Copy() }

type postgres struct{ readers *sql.DB }

func (p *postgres) check(ctx context.Context) error {
	var (
		version         int
		encoding        string
		noSchema, taken bool
	)
	err := p.readers.QueryRowContext(ctx, `SELECT current_setting('server_version_num')::int / 10000, current_setting('server_encoding'),
		current_schema() IS NULL,
		(SELECT COUNT(*) > 0 AND COUNT(*) FILTER (WHERE tablename IN ('journal', 'channel', 'snapshots')) < 3 FROM pg_tables WHERE schemaname = current_schema())`,
	).Scan(&version, &encoding, &noSchema, &taken)
	switch {
	case errors.Is(err, pgconn.ErrStandbyConnection):
		return errors.New("the server is a standby: give the primary's address")
	case err != nil: // such as a wrong password, which trying again would not mend
		return err
	case version < oldestPostgres:
		return fmt.Errorf("the server is PostgreSQL %d: use %d or later", version, oldestPostgres)
	case encoding != "UTF8":
		return fmt.Errorf("the database's encoding is %s: create it with ENCODING UTF8", encoding)
	case noSchema:
		return errors.New("no schema of the search path exists: create one")
	case taken:
		return errors.New("it has another program's tables: give Cast a database of its own, or create a schema and add search_path=NAME to the address")
	}
	return nil
}

func (p *postgres) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	rows, err := p.readers.QueryContext(ctx, numbered(query), storable(args)...)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return rows, explainPostgres(err)
}

// snapshot copies every row into a new SQLite file, so that a backup has one format.
func (p *postgres) snapshot(ctx context.Context, path string) error {
	moment, err := p.readers.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return explainPostgres(err)
	}
	defer moment.Rollback() //nolint:errcheck // it has changed nothing
	// The file is written between reads, at the speed of the local disk.
	if _, err := moment.ExecContext(ctx, `SET LOCAL idle_in_transaction_session_timeout = '10min'`); err != nil {
		return explainPostgres(err)
	}
	file, err := open(filepath.Dir(path), filepath.Base(path), "OFF")
	if err != nil {
		return err
	}
	err = file.Write(func(tx *Tx) error { return tx.Replace(ctx, postgresMoment{moment}) })
	return errors.Join(err, file.Close())
}

type postgresMoment struct{ tx *sql.Tx }

func (m postgresMoment) Query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	rows, err := m.tx.QueryContext(ctx, numbered(query), storable(args)...)
	return rows, explainPostgres(err)
}

func (p *postgres) close() error { return p.readers.Close() }

var (
	errDeadlock    = errors.New("two replicas' writes waited for each other")
	errUnreachable = errors.New("no answer")
)

// Unsure reports whether a write failed by losing its connection. It may then have been stored after all.
func Unsure(err error) bool { return errors.Is(err, errUnreachable) }

func unreachable(cause error) error {
	return &fault.Error{Kind: fault.Unavailable, Message: "the database cannot be reached: try again in a moment", Cause: fmt.Errorf("%w: %w", errUnreachable, cause)}
}

// explainPostgres sorts failures by their SQLSTATE. An error that is not the database's passes through.
func explainPostgres(err error) error {
	if _, explained := errors.AsType[*fault.Error](err); err == nil || explained {
		return err
	}
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	if !refused {
		if isBroken(err) {
			return unreachable(err)
		}
		return err
	}
	switch code := refusal.Code; {
	case code == "40P01":
		return fmt.Errorf("%w: %w", errDeadlock, err)
	case code[:2] == "23":
		return fmt.Errorf("%w: %w", ErrConflict, err)
	case code == "53100":
		return &fault.Error{Kind: fault.Unavailable, Message: "the database's disk is full, so nothing can be stored", Cause: err}
	// Whatever ends or refuses a connection, then resources, the operator's timeouts, and a database made read-only.
	case refusal.SeverityUnlocalized != "ERROR", code[:2] == "08", code[:2] == "53", code[:2] == "57", code == "55P03", code == "25006":
		return unreachable(err)
	}
	return err
}

func isBroken(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	return network || connecting || pgconn.Timeout(err) || pgconn.SafeToRetry(err) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone)
}
