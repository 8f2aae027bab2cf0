package admin

import (
	"context"
	"io"
	"time"

	"github.com/cast-runtime/cast/control/backup"
	"github.com/cast-runtime/cast/internal/access"
)

func (d *Door) registerBackup(a *api) {
	named[backup.Report](a, "RestoreReport")
	route(a, access.Admin, "GET /admin/backup", "downloadBackup", "Download a backup of the whole agent", d.downloadBackup, produces(archiveType))
	route(a, access.Admin, "PUT /admin/backup", "restoreBackup", "Replace the whole agent with a backup", d.restoreBackup, accepts(archiveType))
	route(a, access.Admin, "PUT /admin/freeze", "freeze", "Let the runs finish, and then serve only backups", d.freeze(true))
	route(a, access.Admin, "DELETE /admin/freeze", "thaw", "Let a frozen agent work again", d.freeze(false))
}

func (d *Door) freeze(frozen bool) func(context.Context, *nothing) (*nothing, error) {
	return func(ctx context.Context, _ *nothing) (*nothing, error) { return nil, d.Freeze(ctx, frozen) }
}

func (d *Door) downloadBackup(ctx context.Context, _ *nothing) (*download, error) {
	taken, err := d.Archiver.Take(ctx, access.From(ctx).Name)
	if err != nil {
		return nil, err
	}
	name := "cast-backup-" + time.Now().UTC().Format("20060102-150405") + ".tar.gz"
	return d.file(archiveType, name, func(w io.Writer) error { return taken.Stream(ctx, w) }), nil
}

func (d *Door) restoreBackup(ctx context.Context, in *struct {
	Force bool `query:"force" doc:"Replace an agent that has data of its own."`
	Upload
},
) (*answer[backup.Report], error) {
	var report backup.Report
	err := in.stream(backup.MaxSize, func(archive io.Reader) (err error) {
		report, err = d.Restore(ctx, archive, in.Force)
		return err
	})
	return reply(report, err)
}
