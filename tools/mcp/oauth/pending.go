package oauth

import (
	"context"
	"crypto/sha256"
	"time"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// attempt is a login between its link and its callback. It is stored, since the browser may come back to any replica.
type attempt struct {
	// Grant has all but the tokens.
	Grant                           grant
	Actor, Link, Verifier, Callback string
	// NamesItself says that the authorization server puts its name in each answer (RFC 9207).
	NamesItself bool

	server, failure string
	state, sealed   []byte
	expires         time.Time
	claimed         bool
}

func (a *attempt) fields() []any {
	return []any{&a.server, &a.state, &a.sealed, db.Time(&a.expires), &a.claimed, &a.failure}
}

func (a *attempt) label() string { return "login " + a.server }

// hashOf is what an attempt is found by, so that the time taken says nothing about its state.
func hashOf(state string) []byte {
	sum := sha256.Sum256([]byte(state))
	return sum[:]
}

// keep stores an attempt in the place of the server's last.
func (ls *Logins) keep(a *attempt) error {
	plain, err := jsonx.Marshal(a)
	if err != nil {
		return err
	}
	sealed, err := ls.Vault.Seal(a.label(), plain)
	if err != nil {
		return err
	}
	return ls.exec(`INSERT INTO mcp_logins (server, state, sealed, expires, claimed, failure) VALUES (?, ?, ?, ?, FALSE, '')
		ON CONFLICT (server) DO UPDATE SET state = excluded.state, sealed = excluded.sealed, expires = excluded.expires, claimed = FALSE, failure = ''`,
		a.server, a.state, sealed, a.expires.UnixMicro())
}

func (ls *Logins) exec(statement string, args ...any) error {
	return ls.Vault.DB.Write(func(tx *db.Tx) error { return tx.Exec(statement, args...) })
}

// find returns the attempt with a value in a column, or nil. One from a backup with another key counts as none.
func (ls *Logins) find(ctx context.Context, column string, value any) (*attempt, error) {
	a, found, err := db.One(ctx, ls.Vault.DB, (*attempt).fields, `SELECT server, state, sealed, expires, claimed, failure FROM mcp_logins WHERE `+column+` = ?`, value)
	if !found {
		return nil, err
	}
	if plain, err := ls.Vault.Unseal(a.label(), a.sealed); err == nil {
		return &a, jsonx.Unmarshal(plain, &a)
	}
	return nil, nil
}

// claim finds the attempt with a state, once.
func (ls *Logins) claim(ctx context.Context, state string) (*attempt, error) {
	a, err := ls.find(ctx, "state", hashOf(state))
	if a == nil || err != nil || a.claimed || passed(a.expires) {
		return nil, err
	}
	var claimed int64
	err = ls.Vault.DB.Write(func(tx *db.Tx) (err error) {
		claimed, err = tx.Count(`UPDATE mcp_logins SET claimed = TRUE WHERE state = ? AND NOT claimed`, a.state)
		return err
	})
	if claimed == 0 || err != nil {
		return nil, err
	}
	return a, nil
}

// settle ends an attempt, unless a later one has taken its place.
func (ls *Logins) settle(a *attempt, failure string) error {
	if failure == "" {
		return ls.exec(`DELETE FROM mcp_logins WHERE state = ?`, a.state)
	}
	return ls.exec(`UPDATE mcp_logins SET failure = ? WHERE state = ?`, failure, a.state)
}
