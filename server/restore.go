package server

import (
	"context"
	"errors"
	"io"

	"github.com/cast-runtime/cast/control/backup"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
)

// restore replaces the agent with a backup. Every part of the server is stopped and made anew, as at a
// start, so none can keep anything of the old agent in memory.
func (s *Server) restore(ctx context.Context, archive io.Reader, force bool) (report backup.Report, _ error) {
	if !s.restoring.TryLock() {
		return report, fault.New(fault.Conflict, "another restore is under way")
	}
	defer s.restoring.Unlock()
	staged, err := s.stage(ctx, archive, force)
	if err != nil {
		return report, err
	}
	next, err := s.replace(staged, access.From(ctx).Name, force)
	if err != nil {
		return report, err
	}

	report = backup.Report{Revision: next.engine.Definition().Revision, InterruptedRuns: staged.Interrupted}
	for _, secret := range next.vault.List() {
		if secret.Unreadable {
			report.UnreadableSecrets = append(report.UnreadableSecrets, secret.Name)
		}
	}
	s.log.Info("restored a backup", "revision", report.Revision, "unreadable_secrets", report.UnreadableSecrets)
	return report, nil
}

// stage finds whatever would make a restore fail, while the agent is still running.
func (s *Server) stage(ctx context.Context, archive io.Reader, force bool) (*backup.Staged, error) {
	if !force {
		if _, err := s.engine.Notes.Empty(ctx); err != nil { // takes in what has been written in notes.md
			return nil, err
		}
		if err := backup.CheckUnused(ctx, s.db); err != nil {
			return nil, err
		}
	}
	staged, err := s.archiver.Stage(ctx, archive)
	if err != nil {
		return nil, err
	}
	if err := s.control.CheckHandOver(ctx, staged.DB); err != nil {
		staged.Discard()
		return nil, err
	}
	return staged, nil
}

// replace commits the backup, stops s, and starts the next server on whatever the database then holds.
func (s *Server) replace(staged *backup.Staged, actor string, force bool) (*Server, error) {
	ctx := context.Background() // from here on, a client that leaves changes nothing
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.engine.Draining() {
		staged.Discard()
		return nil, fault.New(fault.Unavailable, "the server is shutting down; nothing was changed")
	}
	if !s.db.Shared() { // SQLite's file is opened by one at a time
		s.retire()
	}
	err := s.commit(ctx, staged, actor, force)
	s.logFailure("close the backup", staged.Close())
	s.retire()

	next, failure := s.startAgain(false)
	return next, errors.Join(err, failure)
}

func (s *Server) commit(ctx context.Context, staged *backup.Staged, actor string, force bool) error {
	if !s.db.Shared() {
		if err := s.control.HandOver(ctx, staged.DB, s.starter()); err != nil {
			return err
		}
	}
	database, err := s.openDatabase(ctx)
	if err != nil {
		return err
	}
	defer func() { s.logFailure("close the database", database.Close()) }()
	return staged.Commit(ctx, database, actor, force)
}
