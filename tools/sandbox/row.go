package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// A machine is looked after by the replica that last saved its row, and a row is saved only if it is as it was read.
// Every removal begins with a save, so no replica removes a machine that another has taken meanwhile.

var errTaken = fault.New(fault.Conflict, "another replica has taken the sandbox over")

// attempt calls do on the row as it is stored now, and again if another replica was quicker.
func (s *slot) attempt(ctx context.Context, do func() error) (err error) {
	for range 3 {
		if err = s.load(ctx); err == nil {
			err = do()
		}
		if !errors.Is(err, errTaken) {
			break
		}
	}
	return err
}

func (s *slot) load(ctx context.Context) error {
	if s.loaded && !s.pool.DB.Shared() {
		return nil
	}
	type row struct {
		name, record, version string
		replica               int64
	}
	now, found, err := db.One(ctx, s.pool.DB, func(r *row) []any { return []any{&r.name, &r.record, &r.version, &r.replica} },
		`SELECT machine, record, version, replica FROM sandboxes WHERE place = ?`, s.key)
	var stored record
	if found {
		err = jsonx.Unmarshal([]byte(now.record), &stored)
	}
	if err != nil {
		return fault.Of(err)
	} else if s.loaded && now.version == s.version {
		return nil
	}
	// A replica on another host cannot reach this one's containers, and replaces them.
	if provider, err := s.pool.provider(s.Spec.Provider); s.isOurs() && now.name != s.name && err == nil {
		_ = provider.Remove(ctx, s.name) // that replica has tried too, and a cloud's lease runs out
	}
	s.loaded, s.machine, s.used = true, nil, time.Now()
	s.name, s.record, s.version, s.replica = now.name, stored, now.version, now.replica
	s.account()
	return nil
}

func (s *slot) isOurs() bool { return s.name != "" && s.replica == s.pool.DB.Replica() }

// account has the pool count and watch the machine for as long as it is this replica's.
func (s *slot) account() {
	switch ours := s.isOurs(); {
	case ours && !s.counted:
		s.pool.machines.Add(1)
	case !ours && s.counted:
		s.pool.machines.Add(-1)
	}
	if s.counted = s.isOurs(); s.counted && s.unwatch == nil {
		s.watch()
	} else if !s.counted && s.unwatch != nil {
		s.unwatch()
		s.unwatch = nil
	}
}

// claim makes the machine this replica's, if there is one.
func (s *slot) claim(fence func() db.Statement) error {
	if s.name == "" || s.isOurs() {
		return nil
	}
	return s.saveIf(fence)
}

func (s *slot) save() error { return s.saveIf(nil) }

func (s *slot) saveIf(fence func() db.Statement) error {
	defer s.account()
	data, err := jsonx.Marshal(s.record)
	if err != nil {
		return fault.Of(err)
	}
	database, version := s.pool.DB, rand.Text()
	asRead := db.SQL(`SELECT 1 FROM sandboxes WHERE place = ? AND version = ?`, s.key, s.version)
	change := db.SQL(`UPDATE sandboxes SET machine = ?, record = ?, version = ?, replica = ? WHERE place = ?`, s.name, string(data), version, database.Replica(), s.key)
	switch gone := s.Discarded && s.name == ""; {
	case gone && s.version == "":
		return nil
	case gone:
		change, version = db.SQL(`DELETE FROM sandboxes WHERE place = ?`, s.key), ""
	case s.version == "":
		asRead, change = db.Statement{}, db.SQL(`INSERT INTO sandboxes (machine, record, version, replica, place, session) VALUES (?, ?, ?, ?, ?, ?)`, append(change.Args, s.session)...)
	}
	var stillOurs db.Statement
	if fence != nil {
		stillOurs = fence()
	}
	err = database.Write(func(tx *db.Tx) error { return errors.Join(tx.ExecIf(stillOurs), tx.ExecIf(asRead, change)) })
	switch {
	case err == nil:
		s.version, s.replica = version, database.Replica()
		return nil
	case database.Shared(): // what is stored is in doubt
		s.loaded = false
	}
	if errors.Is(err, db.ErrConflict) {
		return errTaken
	}
	return fault.Of(err)
}
