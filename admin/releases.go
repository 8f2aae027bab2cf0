package admin

import (
	"context"
	"io"
	"net/http"

	"github.com/cast-runtime/cast/control"
	"github.com/cast-runtime/cast/internal/access"
)

func (d *Door) registerReleases(a *api) {
	deploy := orScope(access.Deploy)
	route(a, access.Read, "GET /admin/releases", "listReleases", "List the releases, highest first", d.listReleases, deploy)
	route(a, access.Deploy, "POST /admin/releases", "createRelease", "Check the agent and cut a release", d.createRelease, status(http.StatusCreated), versionIn("version"))
	route(a, access.Read, "GET /admin/releases/{version}", "getRelease", "Read a release", d.getRelease, deploy)
	route(a, access.Read, "GET /admin/releases/{version}/archive", "downloadRelease", "Download a release", d.downloadRelease, deploy, produces(archiveType))
	route(a, access.Deploy, "PUT /admin/releases/{version}/archive", "uploadRelease", "Upload a release that was cut elsewhere", d.uploadRelease, accepts(archiveType))
	route(a, access.Deploy, "POST /admin/releases/{version}/restore", "restoreRelease", "Make a release live", d.restoreRelease)
}

// ReleasePath is embedded in the input of an operation on one release.
type ReleasePath struct {
	Version string `path:"version"`
}

func (d *Door) listReleases(ctx context.Context, in *Paging) (*answer[page[control.Release]], error) {
	return list(d.Control.Releases(ctx, in.Cursor, in.Limit))
}

type releaseRequest struct {
	Version    string `json:"version" doc:"Two or three numbers, as text: 1.10 is higher than 1.9."`
	Message    string `json:"message,omitzero" maxLength:"10000"`
	SkipChecks bool   `json:"skip_checks,omitzero" doc:"Do not run the scenarios. The release and the audit log record that."`
	Replay     bool   `json:"replay,omitzero" doc:"Replay the 10 latest sessions too, and keep what changed in the report."`
}

func (d *Door) createRelease(ctx context.Context, in *struct {
	Conditional
	Body releaseRequest
}) (*answer[control.Release], error) {
	return reply(d.Control.Cut(ctx, control.Cut{
		Version: in.Body.Version, Message: in.Body.Message, IfMatch: in.revisions(), SkipChecks: in.Body.SkipChecks, Replay: in.Body.Replay,
	}))
}

func (d *Door) getRelease(ctx context.Context, in *ReleasePath) (*answer[control.Release], error) {
	return reply(d.Control.Release(ctx, in.Version))
}

func (d *Door) downloadRelease(ctx context.Context, in *ReleasePath) (*download, error) {
	release, archive, err := d.Control.Archive(ctx, in.Version)
	return d.bytes(archiveType, "release-"+release.Version+".tar.gz", release.Checksum, archive), err
}

func (d *Door) uploadRelease(ctx context.Context, in *struct {
	ReleasePath
	Upload
}) (*answer[control.Release], error) {
	var release control.Release
	err := in.stream(control.MaxArchive, func(archive io.Reader) (err error) {
		release, err = d.Control.Upload(ctx, in.Version, archive)
		return err
	})
	return reply(release, err)
}

func (d *Door) restoreRelease(ctx context.Context, in *struct {
	ReleasePath
	Changing
}) (*changed, error) {
	return in.report(d.Control.RestoreRelease(ctx, in.terms(), in.Version))
}
