package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/spec"
)

// Primary is what a model calls its run's own sandbox.
const Primary = "primary"

// Group is the further sandboxes that one run spawns. It keeps nothing in memory, so it outlasts a restart.
type Group struct {
	Pool *Pool
	// Base is the run's own sandbox. The others have its settings, but for the provider and the image.
	Base Place
	Run  string
	// Dir holds their folders.
	Dir   string
	Rails Rails
}

// Rails bound what a session can spawn.
type Rails struct {
	// AtOnce and InAll count the sandboxes besides the primary, those still starting included.
	AtOnce, InAll int
	Providers     []string
	Images        []string
}

// Member is a spawned sandbox.
type Member struct{ id, Name, Provider, Image string }

// Provider is the primary's.
func (g *Group) Provider() string { return spec.ChooseSandbox(g.Base.Spec.Provider, g.Pool.Lookup) }

// Members lists the sandboxes that the run has now.
func (g *Group) Members(ctx context.Context) ([]Member, error) {
	members, err := db.All(ctx, g.Pool.DB, func(m *Member) []any { return []any{&m.id, &m.Name, &m.Provider, &m.Image} },
		`SELECT id, name, provider, image FROM spawns WHERE session = ? AND run = ? AND ended = 0 ORDER BY name`, g.Base.Session, g.Run)
	if err != nil {
		return nil, fault.Of(err)
	}
	return members, nil
}

func (g *Group) find(ctx context.Context, name string) (Member, error) {
	members, err := g.Members(ctx)
	names := []string{Primary}
	for _, m := range members {
		if names = append(names, m.Name); m.Name == name {
			return m, nil
		}
	}
	return Member{}, cmp.Or(err, fmt.Errorf("there is no sandbox named %q; this run has: %s", name, strings.Join(names, ", ")))
}

func (g *Group) place(m Member) Place {
	place := g.Base
	place.Name = path.Join(place.Name, "spawn-"+m.id)
	place.Dir, place.Home = filepath.Join(g.Dir, m.id, "work"), filepath.Join(g.Dir, m.id, "home")
	place.Spec.Provider, place.Spec.Image = m.Provider, m.Image
	return place
}

// Open returns a sandbox that the run has spawned.
func (g *Group) Open(ctx context.Context, name string) (Sandbox, error) {
	m, err := g.find(ctx, name)
	if err != nil {
		return nil, err
	}
	return g.Pool.Open(g.place(m)), nil
}

// Spawn starts a sandbox with an empty workspace, and returns its provider. One that fails is not counted.
func (g *Group) Spawn(ctx context.Context, name, provider, image string) (string, error) {
	m := Member{id: rand.Text(), Name: name, Provider: cmp.Or(provider, g.Provider()), Image: image}
	switch {
	case !slices.Contains(g.Rails.Providers, m.Provider):
		return "", fmt.Errorf("the provider %q is not allowed; these are: %s", m.Provider, cmp.Or(strings.Join(g.Rails.Providers, ", "), "none"))
	case image != "" && !slices.Contains(g.Rails.Images, image):
		return "", fmt.Errorf("the template %q is not allowed; these are: %s", image, cmp.Or(strings.Join(g.Rails.Images, ", "), "none"))
	case image == "" && m.Provider == g.Provider():
		m.Image = g.Base.Spec.Image
	}
	var refusal error
	err := g.Pool.DB.Write(func(tx *db.Tx) (err error) {
		if refusal, err = g.admit(tx, name); refusal != nil || err != nil {
			return err
		}
		return tx.Exec(`INSERT INTO spawns (id, session, run, name, provider, image, ended) VALUES (?, ?, ?, ?, ?, ?, 0)`,
			m.id, g.Base.Session, g.Run, m.Name, m.Provider, m.Image)
	})
	if err != nil {
		return "", fault.Of(err)
	} else if refusal != nil {
		return "", refusal
	}
	if _, err := g.Pool.Open(g.place(m)).Run(ctx, Command{Args: []string{"true"}}); err != nil {
		_ = g.remove(ctx, m, `DELETE FROM spawns WHERE id = ?`) // the run's end tries again
		return "", err
	}
	return m.Provider, nil
}

// admit counts in the transaction that adds, so calls made side by side cannot pass a limit together.
func (g *Group) admit(tx *db.Tx, name string) (refusal, _ error) {
	counts, _, err := db.One(context.Background(), tx, func(n *[3]int) []any { return []any{&n[0], &n[1], &n[2]} },
		`SELECT count(*) FILTER (WHERE ended = 0 AND run = ? AND name = ?), count(*) FILTER (WHERE ended = 0), count(*)
		FROM spawns WHERE session = ?`, g.Run, name, g.Base.Session)
	switch named, alive, all := counts[0], counts[1], counts[2]; {
	case named > 0 || name == Primary:
		refusal = fmt.Errorf("there is already a sandbox named %q", name)
	case all >= g.Rails.InAll:
		refusal = fmt.Errorf("this session has spawned %d sandboxes, and may spawn no more", all)
	case alive >= g.Rails.AtOnce:
		refusal = fmt.Errorf("at most %d can be spawned at once; end one with kill_sandbox", g.Rails.AtOnce)
	}
	return refusal, err
}

const markEnded = `UPDATE spawns SET ended = 1 WHERE id = ?`

// Kill ends a sandbox, and removes its files.
func (g *Group) Kill(ctx context.Context, name string) error {
	m, err := g.find(ctx, name)
	if err != nil {
		return err
	}
	return g.remove(ctx, m, markEnded)
}

// Close kills all that are left.
func (g *Group) Close(ctx context.Context) error {
	members, err := g.Members(ctx)
	ended := make(chan error)
	for _, m := range members {
		go func() { ended <- g.remove(ctx, m, markEnded) }()
	}
	for range members {
		err = errors.Join(err, <-ended)
	}
	return err
}

func (g *Group) remove(ctx context.Context, m Member, statement string) error {
	ctx, cancel := linger(ctx)
	defer cancel()
	err := cmp.Or(g.Pool.End(ctx, g.Base.Session, g.place(m).Name), g.Pool.Remove(g.Base.Session, filepath.Join(g.Dir, m.id)))
	if err == nil {
		err = g.Pool.DB.Write(func(tx *db.Tx) error { return tx.Exec(statement, m.id) })
	}
	if err != nil {
		return fault.Of(err)
	}
	return nil
}

// Forget ends all the sandboxes of a session that is being deleted, and its count of spawns.
func (p *Pool) Forget(ctx context.Context, session string) error {
	if err := p.End(ctx, session, ""); err != nil {
		return err
	}
	_, spawned, err := db.One(ctx, p.DB, db.Column[string], `SELECT id FROM spawns WHERE session = ? LIMIT 1`, session)
	if !spawned {
		return err
	}
	return p.DB.Write(func(tx *db.Tx) error { return tx.Exec(`DELETE FROM spawns WHERE session = ?`, session) })
}
