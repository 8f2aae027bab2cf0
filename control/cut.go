package control

import (
	"context"
	"slices"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/verdict"
	"github.com/cast-runtime/cast/internal/wording"
)

// Cut asks for a release of the head.
type Cut struct {
	Version, Message string
	IfMatch          []string
	// SkipChecks and Replay are for the gate.
	SkipChecks, Replay bool
}

// Gate checks a release before it is stored, and an error stops it. The report is kept with the release.
// The agent can be edited while the gate runs.
type Gate func(ctx context.Context, cut Cut, candidate *agent.Definition) (*verdict.Report, error)

// Cut makes a release, and writes its version to agent.yaml. A failure leaves nothing behind.
func (c *Control) Cut(ctx context.Context, cut Cut) (Release, error) {
	turn, err := c.DB.Lock(ctx, releaseLock)
	if err != nil {
		return Release{}, err
	}
	defer turn.Release()
	if err := c.checkNewVersion(ctx, cut.Version); err != nil {
		return Release{}, err
	}
	trial, err := c.advance(ctx, Terms{IfMatch: cut.IfMatch, DryRun: true}, func(head *agent.Definition) (step, error) {
		if c.folder.rejected != nil {
			return step{}, c.folder.rejected // the release would lack what its maker sees in the folder
		}
		own, _ := rank(head.Config.Version)
		if key, _ := rank(cut.Version); key < own {
			return step{}, tooLow(cut.Version, head.Config.Version, "the version in "+agent.ConfigFile)
		}
		return setVersion(head, cut.Version)
	})
	if err != nil {
		return Release{}, err
	}
	d, err := c.check(ctx, cut, trial)
	if err != nil {
		return Release{}, err
	}
	ctx = context.WithoutCancel(ctx)
	// Edits made meanwhile are not in the release, and stay in the head.
	_, err = c.advance(ctx, Terms{}, func(head *agent.Definition) (step, error) {
		if err := c.checkNewVersion(ctx, cut.Version); err != nil { // a replica can lose its lock
			return step{}, err
		}
		s, err := setVersion(head, cut.Version)
		if err == nil {
			s.also, err = c.storeRelease(ctx, d, "release.create")
		}
		return s, err
	})
	return d.Release, err
}

func (c *Control) checkNewVersion(ctx context.Context, version string) error {
	key, err := rank(version)
	if err != nil {
		return err
	}
	if old, err := c.Release(ctx, version); err == nil {
		return fault.New(fault.Conflict, "version: release %s exists, and a release never changes; choose a higher version", old.Version)
	}
	higher, err := c.findReleases(ctx, `rank > ?`, 1, key)
	if len(higher) > 0 {
		return tooLow(version, higher[0].Version, "the highest release")
	}
	return err
}

func tooLow(version, floor, what string) error {
	return fault.New(fault.Invalid, "version: %s is lower than %s, %s; choose a higher one", version, floor, what)
}

const releaseSummary = "Release "

func setVersion(head *agent.Definition, version string) (step, error) {
	tree, err := head.Tree.Patch(append(jsonx.AppendString([]byte(`{"version":`), version), '}'))
	if err != nil {
		return step{}, err
	}
	after, err := agent.Load(tree)
	return step{after: after, snapshot: Snapshot{Kind: kindEdit, Summary: releaseSummary + version}}, err
}

// check makes the draft of a release, and puts it through the gate.
func (c *Control) check(ctx context.Context, cut Cut, trial Outcome) (*draft, error) {
	if err := c.refuseSecrets(trial.After.Tree); err != nil {
		return nil, err
	}
	d, err := c.draft(ctx, trial.After)
	if err != nil {
		return nil, err
	}
	d.Message, d.SkipChecks, d.snapshot = cut.Message, cut.SkipChecks, trial.Snapshot.ID
	if d.Changelog, err = c.changelog(ctx, trial.Snapshot); err == nil && c.Gate != nil {
		d.Report, err = c.Gate(ctx, cut, trial.After)
	}
	return d, err
}

// refuseSecrets finds files into which a token, a key or a stored secret has been pasted.
func (c *Control) refuseSecrets(tree agent.Tree) error {
	var problems []agent.Problem
	for _, name := range tree.Paths() {
		if text := string(tree[name].Data); c.Engine.Secrets.Masker.Mask(text) != text {
			problems = append(problems, agent.Problem{File: name, Message: "holds one of this server's tokens, keys or secrets", Fix: "write ${NAME} in its place"})
		}
	}
	if problems != nil {
		return &agent.Invalid{Problems: problems}
	}
	return nil
}

// maxChangelog is the most snapshots that a changelog is made from.
const maxChangelog = 1000

// changelog lists the edits since the last cut that are still in effect at head, each summary once.
func (c *Control) changelog(ctx context.Context, head Snapshot) ([]string, error) {
	last, err := c.findReleases(ctx, `snapshot > 0`, 1)
	if err != nil {
		return nil, err
	}
	var previous Release
	if len(last) > 0 {
		previous = last[0]
	}
	history, err := db.All(ctx, c.DB, snapshotFields, selectSnapshots+`WHERE id >= ? AND id <= ? AND kind <> ? ORDER BY id DESC LIMIT ?`,
		previous.snapshot, head.ID, kindAside, maxChangelog)
	var lines []string
	position := head.position
	for _, s := range history {
		line := ""
		switch {
		case s.ID == previous.snapshot && position < s.position:
			line = "Undo " + wording.Count(s.position-position, "edit") + " of release " + previous.Version
		case s.ID != previous.snapshot && s.Kind == kindEdit && s.position <= position:
			position, line = s.position-1, s.Summary
		}
		if line != "" && line != releaseSummary+previous.Version && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	slices.Reverse(lines)
	return lines, err
}
