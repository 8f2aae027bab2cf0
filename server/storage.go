package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cast-runtime/cast/control/backup"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/secrets"
)

func (s *Server) openStorage(ctx context.Context) (err error) {
	for _, name := range ownSecrets() {
		s.masker.Add(s.config.Env[name])
	}
	if s.config.DatabaseURL != "" { // SQLite does this by itself
		unlock, err := db.LockFolder(s.config.DataPath)
		if err != nil {
			return fmt.Errorf("the data folder (CAST_DATA_PATH): %w", err)
		}
		s.onClose(func(context.Context) { s.logFailure("unlock the data folder", unlock()) })
		file := filepath.Join(s.config.DataPath, db.FileName)
		if _, err := os.Stat(file); err == nil {
			s.log.Warn("DATABASE_URL is set, so the sessions, secrets and history in this file are not used: to bring them over, start without it, "+
				"take a backup with GET /admin/backup, and restore that here with PUT /admin/backup", "file", file)
		}
	}
	if s.db, err = s.openDatabase(ctx); err != nil {
		return err
	}
	s.onClose(func(context.Context) { s.logFailure("close the database", s.db.Close()) })
	s.archiver = &backup.Archiver{
		DB: s.db, DataDir: s.config.DataPath, SharedDir: s.config.SharedPath, AgentDir: s.config.AgentPath, Stored: s.config.storesWorkspaces(), Log: s.log,
	}
	if err := s.archiver.Finish(ctx); err != nil {
		return fmt.Errorf("finish a restore: %w", err)
	}
	s.vault, err = secrets.Open(ctx, secrets.Options{
		DB: s.db, Env: s.config.Env, Own: isOwn, Fixed: isFixed, Masker: &s.masker, Changed: s.roster.Review,
		Key: func() (string, error) { return s.secret(s.config.SecretKey, "secret.key") },
	})
	if err == nil {
		s.onClose(func(context.Context) { s.vault.Close() })
	}
	return err
}

func (h *host) openDatabase(ctx context.Context) (*db.DB, error) {
	if h.config.DatabaseURL == "" {
		database, err := db.Open(h.config.DataPath)
		if err != nil {
			return nil, fmt.Errorf("the data folder (CAST_DATA_PATH): %w", err)
		}
		return database, nil
	}
	database, err := db.Connect(ctx, h.config.DatabaseURL, h.log)
	if err != nil {
		return nil, fmt.Errorf("DATABASE_URL: %w", err)
	}
	h.masker.Add(database.PoolConfig().ConnConfig.Password)
	return database, nil
}

// secret returns the value that the operator gave, or else the one kept in a file of the data folder.
func (s *Server) secret(given, file string) (value string, err error) {
	if value = given; value == "" {
		value, err = secrets.FromFile(filepath.Join(s.config.DataPath, file))
	}
	s.masker.Add(value)
	return value, err
}

// checkReplica refuses what would make one replica differ from the next.
func (c *Config) checkReplica() error {
	if c.DatabaseURL != "" && (c.AuthToken == "" || c.AdminToken == "" || c.SecretKey == "") {
		return errors.New("with DATABASE_URL, give every replica the same AUTH_TOKEN, ADMIN_TOKEN and CAST_SECRET_KEY: `openssl rand -hex 32` makes one")
	}
	return nil
}
