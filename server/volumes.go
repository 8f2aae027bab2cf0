package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/db"
)

const (
	volumesTopic = "volumes"
	// markWithin is how long the other replicas get to put back a mark that a tool has removed.
	markWithin = time.Second
)

// volume is a folder that all replicas must share. The first to start leaves a mark in it and in the database, and
// the others look for that. It is an empty folder, which git and a run's artifacts pass over.
type volume struct {
	setting, dir string
	// exposed says that tools can remove the mark.
	exposed bool
}

// storesWorkspaces reports whether they are kept in the database, for want of a volume.
func (c *Config) storesWorkspaces() bool {
	return c.DatabaseURL != "" && c.Env["CAST_SHARED_PATH"] == ""
}

// checkVolumes refuses a replica that would not find the others' files.
func (s *Server) checkVolumes(ctx context.Context) error {
	if !s.db.Shared() {
		return nil
	}
	lease, err := s.db.Lock(ctx, volumesTopic)
	if err != nil {
		return err
	}
	defer lease.Release()
	shared := volume{setting: "CAST_SHARED_PATH", dir: s.config.SharedPath}
	if s.config.storesWorkspaces() {
		shared.dir = ""
	}
	return errors.Join(s.checkVolume(ctx, shared), s.checkVolume(ctx, volume{"CAST_WORKSPACE", s.config.Workspace, true}))
}

func (s *Server) checkVolume(ctx context.Context, v volume) error {
	const escape = "To give up the files that are there, stop every replica and run DELETE FROM volumes in the database"
	mark, marked, err := db.One(ctx, s.db, db.Column[string], `SELECT mark FROM volumes WHERE setting = ?`, v.setting)
	switch {
	case err != nil || !marked && v.dir == "":
		return err
	case v.dir == "":
		return fmt.Errorf("this agent's replicas keep files in %s: set it on this one too. %s", v.setting, escape)
	case !marked:
		mark = ".cast-volume-" + rand.Text()
	}
	path := filepath.Join(v.dir, mark)
	if marked && !s.finds(ctx, path, v.exposed) {
		return fmt.Errorf("%s is not the folder that this agent's replicas share, since it has no %s: mount the same volume "+
			"(in Kubernetes, one that is ReadWriteMany) on each. %s", v.setting, mark, escape)
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return fmt.Errorf("%s: %w", v.setting, err)
	}
	if v.exposed {
		stop := s.db.Watch(volumesTopic, func(context.Context) error { return os.MkdirAll(path, 0o700) })
		s.onClose(func(context.Context) { stop() })
	}
	if marked {
		return nil
	}
	return s.db.Write(func(tx *db.Tx) error {
		return tx.Exec(`INSERT INTO volumes (setting, mark) VALUES (?, ?)`, v.setting, mark)
	})
}

// finds looks for a mark. One that a tool may have removed is asked for again, or not missed if nobody is there to ask.
func (s *Server) finds(ctx context.Context, path string, exposed bool) bool {
	isThere := func() bool {
		_, err := os.Stat(path)
		return err == nil
	}
	if !exposed || isThere() {
		return isThere()
	}
	alive, _, err := db.One(ctx, s.db, db.Column[int], `SELECT count(*) FROM live_replicas`)
	if err != nil || alive == 1 {
		return err == nil
	}
	ctx, cancel := context.WithTimeout(ctx, markWithin)
	defer cancel()
	for s.db.Tell(ctx, volumesTopic, "mark") == nil && clock.Pause(ctx, markWithin/10) && !isThere() {
	}
	return isThere()
}
