package bots

import (
	"context"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/trigger"
)

// Status describes the bots, whichever replica has their connections.
func (b *Bridge) Status(ctx context.Context) (all []trigger.Bot, _ error) {
	for _, bot := range b.current() {
		status := *bot.status.Load()
		if status.State == trigger.Off && b.DB.Shared() && b.taking.Load() {
			stored, found, err := db.One(ctx, b.DB, func(s *trigger.Bot) []any { return []any{&s.Platform, &s.State, &s.Error} },
				`SELECT platform, state, error FROM bot_status JOIN live_replicas USING (replica) WHERE platform = ?`, bot.name)
			if err != nil {
				return nil, err
			}
			if status.State = trigger.Connecting; found {
				status = stored
			}
		}
		all = append(all, status)
	}
	return all, nil
}

// report is for the replica that has the connection, and stores its state for the others.
func (b *bot) report(state trigger.BotState, cause error) {
	status := trigger.Bot{Platform: b.name, State: state}
	if cause != nil {
		status.Error = b.Engine.Secrets.Masker.Mask(cause.Error())
	}
	b.status.Store(&status)
	if !b.DB.Shared() || b.DB.Ready() != nil { // one that is out of touch may have been relieved
		return
	}
	err := b.DB.Write(func(tx *db.Tx) error {
		if state == trigger.Off {
			return tx.Exec(`DELETE FROM bot_status WHERE platform = ? AND replica = ?`, b.name, tx.Replica())
		}
		return tx.Exec(`INSERT INTO bot_status (platform, replica, state, error) VALUES (?, ?, ?, ?) ON CONFLICT (platform)
			DO UPDATE SET replica = excluded.replica, state = excluded.state, error = excluded.error`, b.name, tx.Replica(), string(state), status.Error)
	})
	if err != nil {
		b.log.Warn("a bot's state was not stored", "error", err)
	}
}
