package server

import (
	"context"
	"path/filepath"

	"github.com/cast-runtime/cast/deployers"
	"github.com/cast-runtime/cast/deployers/digitalocean"
	"github.com/cast-runtime/cast/deployers/docker"
	"github.com/cast-runtime/cast/deployers/fly"
	"github.com/cast-runtime/cast/deployers/kubernetes"
	"github.com/cast-runtime/cast/deployers/microvm"
	"github.com/cast-runtime/cast/deployers/railway"
	"github.com/cast-runtime/cast/deployers/sprites"
)

// hosts lists where a release can be deployed. A host's credentials are among [hostKeys].
func hosts() []deployers.Provider {
	return []deployers.Provider{
		docker.Provider(),
		fly.Provider(),
		railway.Provider(),
		kubernetes.Provider(),
		digitalocean.Provider(),
		microvm.Provider(),
		sprites.Provider(),
	}
}

func (s *Server) openDeployments(ctx context.Context) (err error) {
	s.deployments, err = deployers.Open(ctx, deployers.Options{
		DB: s.db, Vault: s.vault, Control: s.control, Log: s.log, Passive: s.config.Passive,
		Providers: hosts(), BackupDir: filepath.Join(s.config.SharedPath, "backups"), Fleeting: s.config.storesWorkspaces(), HandOver: s.handOver,
	})
	if err == nil {
		s.onClose(s.deployments.Close)
	}
	return err
}
