package a2a

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/netguard"
	"github.com/cast-runtime/cast/internal/secrets"
)

const (
	maxPushConfigs = 10 // for one task
	maxPushField   = 8 << 10
)

// target is a stored config. It is told in the dialect in which it was given.
type target struct {
	Config  pushConfig `json:"config"`
	Dialect dialect    `json:"dialect"`
	// sent is how many entries the run had when the target was last told.
	sent int
	// foreign marks one from a backup of another server, of which only the id can be read.
	foreign bool
	sealed  []byte
}

func (p *Pusher) check(config *pushConfig) error {
	fields := []string{config.ID, config.URL, config.Token}
	if config.Auth != nil {
		fields = append(fields, config.Auth.scheme(), config.Auth.Credentials)
	}
	for _, field := range fields {
		if len(field) > maxPushField || !httpguts.ValidHeaderFieldValue(field) {
			return invalidParams.because("each value of a push notification config must be one line of at most %d bytes", maxPushField)
		}
	}
	if err := netguard.CheckURL(config.URL, p.allowed); err != nil {
		return invalidParams.because("the push notification URL is refused: %s", err)
	}
	return nil
}

// add stores a config, in place of one with the same id. One with no id takes the task's.
func (p *Pusher) add(r *engine.Run, d dialect, config *pushConfig) error {
	config.ID = cmp.Or(config.ID, r.ID)
	plain, err := jsonx.Marshal(target{Config: *config, Dialect: d})
	if err != nil {
		return err
	}
	sealed, err := p.vault.Seal(r.ID, plain)
	if err != nil {
		return err
	}
	if err := r.Keep(); err != nil {
		return err
	}
	err = p.db.Write(func(tx *db.Tx) error {
		others, _, err := db.One(context.Background(), tx, db.Column[int], `SELECT COUNT(*) FROM push_configs WHERE run_id = ? AND id <> ?`, r.ID, config.ID)
		if err != nil {
			return err
		}
		if others >= maxPushConfigs {
			return invalidParams.because("a task can have at most %d push notification configs", maxPushConfigs)
		}
		if err := tx.Tell(pushWanted, r.ID); err != nil {
			return err
		}
		return tx.Exec(`INSERT INTO push_configs (run_id, id, sealed, sent, done) VALUES (?, ?, ?, 0, FALSE)
			ON CONFLICT (run_id, id) DO UPDATE SET sealed = excluded.sealed, sent = 0, done = FALSE`, r.ID, config.ID, sealed)
	})
	if err == nil {
		p.watch(r.ID)
	}
	return err
}

func (p *Pusher) remove(run, id string) error {
	return p.db.Write(func(tx *db.Tx) error {
		return tx.Exec(`DELETE FROM push_configs WHERE run_id = ? AND id = ?`, run, id)
	})
}

// targets returns the configs of a run that can be read.
func (p *Pusher) targets(ctx context.Context, run string) ([]target, error) {
	all, err := p.stored(ctx, run)
	return slices.DeleteFunc(all, func(t target) bool { return t.foreign }), err
}

func (p *Pusher) stored(ctx context.Context, run string) ([]target, error) {
	targets, err := db.All(ctx, p.db, func(t *target) []any { return []any{&t.Config.ID, &t.sealed, &t.sent} },
		`SELECT id, sealed, sent FROM push_configs WHERE run_id = ? ORDER BY id`, run)
	if err != nil {
		return nil, err
	}
	for i := range targets {
		t := &targets[i]
		plain, err := p.vault.Unseal(run, t.sealed)
		if t.foreign = errors.Is(err, secrets.ErrOtherKey); t.foreign {
			continue
		} else if err != nil {
			return nil, err
		}
		if err := jsonx.Unmarshal(plain, t); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

// markSent leaves alone a config that has taken the target's place, or that another replica has told more.
func (p *Pusher) markSent(run string, t target, entries int, done bool) error {
	return p.db.Write(func(tx *db.Tx) error {
		return tx.Exec(`UPDATE push_configs SET sent = ?, done = ? WHERE run_id = ? AND id = ? AND sealed = ? AND sent < ?`,
			entries, done, run, t.Config.ID, t.sealed, entries)
	})
}
