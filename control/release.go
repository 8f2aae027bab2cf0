package control

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/verdict"
)

// MaxArchive is the size of the largest archive: that of a definition at its limits which does not compress.
const MaxArchive = agent.MaxTreeSize + 16<<20

// releaseLock makes releases take turns. It is taken before c.mu.
const releaseLock = "release"

// Release is a version of the agent that can be shipped. It never changes.
type Release struct {
	Version     string          `json:"version"`
	Revision    string          `json:"revision"`
	Message     string          `json:"message"`
	Author      string          `json:"author"`
	CreatedAt   time.Time       `json:"created_at"`
	Checksum    string          `json:"checksum" doc:"The archive's SHA-256, in hex."`
	Size        int             `json:"size" doc:"The archive's size in bytes."`
	Uploaded    bool            `json:"uploaded" doc:"It was cut elsewhere."`
	Changelog   []string        `json:"changelog" doc:"The edits since the release before, oldest first."`
	Permissions []agent.Grant   `json:"permissions" doc:"What it can do that the release before could not or, for the first, the agent as it began."`
	SkipChecks  bool            `json:"skip_checks" doc:"It was cut without running its scenarios."`
	Report      *verdict.Report `json:"report,omitzero" doc:"What the checks found, if there were any."`

	// snapshot was the head when the release was cut.
	snapshot int
}

// rank gives a version a form that sorts, and in which 1.10 and 1.10.0 are the same.
func rank(version string) (string, error) {
	v, err := agent.ParseVersion(version)
	if err != nil {
		return "", fault.New(fault.Invalid, "version: %s", err)
	}
	return fmt.Sprintf("%010d.%010d.%010d", v[0], v[1], v[2]), nil
}

// afterEveryRank sorts after any digit.
const afterEveryRank = "z"

func (c *Control) findReleases(ctx context.Context, condition string, limit int, args ...any) ([]Release, error) {
	type row struct {
		snapshot int
		notes    []byte
	}
	rows, err := db.All(ctx, c.DB, func(r *row) []any { return []any{&r.snapshot, &r.notes} },
		`SELECT snapshot, notes FROM releases WHERE `+condition+` ORDER BY rank DESC LIMIT ?`, append(args, limit)...)
	releases := make([]Release, len(rows))
	for i, r := range rows {
		err = cmp.Or(err, jsonx.Unmarshal(r.notes, &releases[i]))
		releases[i].snapshot = r.snapshot
	}
	return releases, err
}

// Releases returns a page of releases, highest first, and the next page's cursor if there is one.
func (c *Control) Releases(ctx context.Context, cursor string, limit int) (page []Release, next string, err error) {
	below := afterEveryRank
	if cursor != "" {
		if below, err = rank(cursor); err != nil {
			return nil, "", errCursor
		}
	}
	if page, err = c.findReleases(ctx, `rank < ?`, limit+1, below); len(page) > limit {
		page, next = page[:limit], page[limit-1].Version
	}
	return page, next, err
}

// Release finds a release by its version.
func (c *Control) Release(ctx context.Context, version string) (Release, error) {
	key, _ := rank(version) // what is not a version is not found
	found, err := c.findReleases(ctx, `rank = ?`, 1, key)
	if err != nil || len(found) == 0 {
		return Release{}, cmp.Or[error](err, fault.New(fault.NotFound, "there is no release %.40q; GET /admin/releases lists them", version))
	}
	return found[0], nil
}

// Archive returns a release with its tar.gz.
func (c *Control) Archive(ctx context.Context, version string) (Release, []byte, error) {
	release, err := c.Release(ctx, version)
	if err != nil {
		return release, nil, err
	}
	archive, err := c.loadBlob(ctx, release.Checksum)
	return release, archive, err
}

// RestoreRelease makes the definition that of a release. That is an edit, so it can be undone.
func (c *Control) RestoreRelease(ctx context.Context, terms Terms, version string) (Outcome, error) {
	release, err := c.Release(ctx, version)
	if err != nil {
		return Outcome{}, err
	}
	return c.restore(ctx, terms, release.Revision, "release.restore", "Restore release "+release.Version)
}

// Upload stores a release that was cut elsewhere, without making it live. The same again changes nothing.
func (c *Control) Upload(ctx context.Context, version string, archive io.Reader) (Release, error) {
	key, err := rank(version)
	if err != nil {
		return Release{}, err
	}
	tree, err := agent.Unpack(archive)
	if err != nil {
		return Release{}, err
	}
	turn, err := c.DB.Lock(ctx, releaseLock)
	if err != nil {
		return Release{}, err
	}
	defer turn.Release()
	if old, err := c.Release(ctx, version); !fault.Is(err, fault.NotFound) {
		if err == nil && old.Revision != tree.Revision() {
			err = fault.New(fault.Conflict, "release %s exists with other files, and a release never changes; cut a higher version", old.Version)
		}
		return old, err
	}
	definition, err := agent.Load(tree)
	if err != nil {
		return Release{}, err
	}
	if own, _ := rank(definition.Config.Version); own != key {
		return Release{}, &agent.Invalid{Problems: []agent.Problem{{
			File: agent.ConfigFile, Field: "version", Message: fmt.Sprintf("is %.40q in the archive, not %s", definition.Config.Version, version),
			Fix: "upload it under its own version",
		}}}
	}
	d, err := c.draft(ctx, definition)
	if err != nil {
		return Release{}, err
	}
	d.Uploaded = true
	c.mu.Lock()
	store, err := c.storeRelease(ctx, d, "release.upload")
	c.mu.Unlock()
	if err == nil {
		err = c.DB.Write(store)
	}
	return d.Release, err
}

// draft is a release that is not stored yet.
type draft struct {
	Release
	definition *agent.Definition
	archive    []byte
}

func (c *Control) draft(ctx context.Context, definition *agent.Definition) (*draft, error) {
	prepared, err := c.prepare(definition)
	if err != nil {
		return nil, err
	}
	prepared.Release()
	archive, err := agent.Pack(definition.Tree)
	if err != nil {
		return nil, err
	}
	d := &draft{definition: definition, archive: archive, Release: Release{
		Version: definition.Config.Version, Revision: definition.Revision, Author: access.From(ctx).Name,
		CreatedAt: time.Now().UTC().Truncate(time.Microsecond), Checksum: hashOf(archive), Size: len(archive),
	}}
	previous, err := c.before(ctx, d.Version)
	if err == nil {
		d.Permissions = agent.PermissionDiff(previous, definition)
	}
	return d, err
}

// before is the release below a version, or else the agent as it began. If that can no longer be loaded it
// is an agent that can do nothing, so that a comparison overstates what is new.
func (c *Control) before(ctx context.Context, version string) (*agent.Definition, error) {
	lower, _, err := c.Releases(ctx, version, 1)
	if err != nil {
		return nil, err
	}
	ref := "1"
	if len(lower) > 0 {
		ref = lower[0].Revision
	}
	_, tree, err := c.Tree(ctx, ref)
	if err != nil {
		return nil, err
	}
	if definition, err := agent.Load(tree); err == nil {
		return definition, nil
	}
	return agent.Load(agent.Tree{agent.ConfigFile: {Data: []byte("brain: {model: echo}")}})
}

// storeRelease returns the write that stores a draft. The caller holds c.mu.
func (c *Control) storeRelease(ctx context.Context, d *draft, action string) (write, error) {
	key, _ := rank(d.Version) // it has been checked
	notes, err := jsonx.Marshal(d.Release)
	if err != nil {
		return nil, err
	}
	detail := d.Message
	if d.SkipChecks {
		detail = strings.TrimSpace("[skip_checks] " + detail)
	}
	files, err := c.storeTree(ctx, d.Revision, d.definition.Tree)
	return together(files, storeBlob(d.Checksum, d.archive), record(d.Author, action, d.Version, detail), func(tx *db.Tx) error {
		return tx.Exec(`INSERT INTO releases (rank, revision, snapshot, notes) VALUES (?, ?, ?, ?)`, key, d.Revision, d.snapshot, string(notes))
	}), err
}
