package sandbox

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/folder"
)

// Replicas that share no volume keep their workspaces in the database, and work on copies. A copy is brought up to
// date when a run first uses it, and what a call has changed is saved before the call's result is. With a volume, or
// with one server, Fetch and Save do nothing.

// keepCopy is how long a copy outlasts its last use, in case the session's next turn comes here too.
const keepCopy = 10 * time.Minute

// Folders is where the workspaces and homes are on this server.
func (p *Pool) Folders() string {
	if p.Stored {
		return filepath.Join(p.Dir, "copies")
	}
	return p.Dir
}

// storedAs returns a folder's name in the database, if it is kept there.
func (p *Pool) storedAs(dir string) (string, bool) {
	if !p.Stored {
		return "", false
	}
	return strings.CutPrefix(dir, p.Folders()+"/")
}

// lockCopy returns the one copy of a stored folder, locked.
func (p *Pool) lockCopy(session, dir string) *workingCopy {
	for {
		p.mu.Lock()
		c := p.copies[session][dir]
		if c == nil {
			name, _ := p.storedAs(dir)
			if c = (&workingCopy{db: p.DB, name: name, tracked: tracked{dir: dir}}); p.copies[session] == nil {
				p.copies[session] = map[string]*workingCopy{}
			}
			p.copies[session][dir] = c
		}
		p.mu.Unlock()
		if c.mu.Lock(); !c.dropped {
			c.used = time.Now()
			return c
		}
		c.mu.Unlock()
	}
}

// eachCopy works on a session's copies, each while it is locked.
func (p *Pool) eachCopy(session string, do func(*workingCopy) error) (err error) {
	p.mu.Lock()
	copies := slices.Collect(maps.Values(p.copies[session]))
	p.mu.Unlock()
	for _, c := range copies {
		if c.mu.Lock(); !c.dropped {
			err = errors.Join(err, do(c))
		}
		c.mu.Unlock()
	}
	return err
}

func (p *Pool) drop(session string, c *workingCopy) error {
	err := folder.Remove(c.dir)
	p.mu.Lock()
	defer p.mu.Unlock()
	c.dropped = true
	if delete(p.copies[session], c.dir); len(p.copies[session]) == 0 {
		delete(p.copies, session)
	}
	return err
}

// dropUnused keeps the disk from filling with the copies of sessions that have moved on, or been deleted.
func (p *Pool) dropUnused() {
	for clock.Pause(p.closed, keepCopy/10) {
		p.mu.Lock()
		sessions := slices.Collect(maps.Keys(p.copies))
		p.mu.Unlock()
		for _, session := range sessions {
			err := p.eachCopy(session, func(c *workingCopy) error {
				if time.Since(c.used) < keepCopy || p.Busy(session) {
					return nil
				}
				return p.drop(session, c)
			})
			if err != nil {
				p.Log.Warn("cannot remove a copy of a workspace", "error", err)
			}
		}
	}
}

// Fetch brings folders up to date, for a caller that goes to them directly.
func (p *Pool) Fetch(ctx context.Context, session string, dirs ...string) error {
	for _, dir := range dirs {
		if _, stored := p.storedAs(dir); stored {
			c := p.lockCopy(session, dir)
			err := c.fetch(ctx)
			if c.mu.Unlock(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Changed tells the next [Pool.Save] of folders that were fetched and then written to.
func (p *Pool) Changed(session string, dirs ...string) {
	for _, dir := range dirs {
		if _, stored := p.storedAs(dir); stored {
			c := p.lockCopy(session, dir)
			c.changed = true
			c.mu.Unlock()
		}
	}
}

// Save returns once all that has been written in a session's folders will outlast this replica. It waits for a
// database that is down. fence is as in [Place].
func (p *Pool) Save(ctx context.Context, session string, fence func() db.Statement) error {
	if !p.Stored {
		return nil
	}
	return p.eachCopy(session, func(c *workingCopy) error { return c.save(ctx, fence) })
}

// Remove removes one of a session's folders, with all that is stored of those in it.
func (p *Pool) Remove(session, dir string) error {
	name, stored := p.storedAs(dir)
	if !stored {
		return folder.Remove(dir)
	}
	return errors.Join(p.eachCopy(session, func(c *workingCopy) error {
		if !strings.HasPrefix(c.dir+"/", dir+"/") {
			return nil
		}
		return p.drop(session, c)
	}), unstore(p.DB, name), folder.Remove(dir))
}

func unstore(database *db.DB, name string) error {
	const under = ` WHERE name = ? OR (name > ? AND name < ?)` // 0 comes next after the slash
	return database.Write(func(tx *db.Tx) error {
		return tx.ExecIf(db.Statement{},
			db.SQL(`DELETE FROM workspaces`+under, name, name+"/", name+"0"), db.SQL(`DELETE FROM workspace_parts`+under, name, name+"/", name+"0"))
	})
}

// StoredNames lists the stored folders whose names begin with prefix.
func StoredNames(ctx context.Context, database *db.DB, prefix string) ([]string, error) {
	return db.All(ctx, database, db.Column[string], `SELECT name FROM workspaces WHERE name >= ? AND name < ?`, prefix, prefix+"~")
}

// MoveIn puts a folder of dir into the database, unless that has one of its name already.
func MoveIn(ctx context.Context, database *db.DB, dir, name string) error {
	c := &workingCopy{db: database, name: name, tracked: tracked{dir: filepath.Join(dir, name)}, whole: true, changed: true}
	layers, err := c.storedLayers(ctx)
	if err == nil && layers == nil {
		err = c.save(ctx, nil)
	}
	if errors.Is(err, errWorkspaceFull) {
		return fault.New(fault.TooLarge, "%s is over the %d GiB or %d files that the database keeps of a workspace: give the replicas a volume, as CAST_SHARED_PATH",
			name, maxWorkspace>>30, maxEntries)
	} else if err != nil {
		return err
	}
	return folder.Remove(c.dir)
}

// MoveOut makes a folder of dir from one in the database.
func MoveOut(ctx context.Context, database *db.DB, dir, name string) error {
	c := &workingCopy{db: database, name: name, tracked: tracked{dir: filepath.Join(dir, name), known: map[string]Entry{}}, whole: true}
	if err := c.fetch(ctx); err != nil || c.layers == nil {
		return err
	}
	if err := folder.Sync(c.dir); err != nil {
		return err
	}
	return unstore(database, name)
}

// stored is a sandbox whose folder is a copy.
type stored struct {
	Sandbox
	pool  *Pool
	place Place
	// fetched is set once the copy has been compared with the database. Only the run's own replica writes after that.
	fetched atomic.Bool
}

func (s *stored) fetch(ctx context.Context) (*workingCopy, error) {
	c := s.pool.lockCopy(s.place.Session, s.place.Dir)
	defer c.mu.Unlock()
	if s.fetched.Load() && c.whole {
		return c, nil
	}
	err := c.fetch(ctx)
	s.fetched.Store(err == nil)
	return c, err
}

func (s *stored) change(ctx context.Context, do func() error) error {
	if _, err := s.fetch(ctx); err != nil {
		return err
	}
	defer s.pool.Changed(s.place.Session, s.place.Dir)
	return do()
}

func (s *stored) Read(ctx context.Context, name string) ([]byte, error) {
	if _, err := s.fetch(ctx); err != nil {
		return nil, err
	}
	return s.Sandbox.Read(ctx, name)
}

func (s *stored) Walk(ctx context.Context, name string, visit func(Entry) error) error {
	c, err := s.fetch(ctx)
	if err != nil {
		return err
	}
	return s.Sandbox.Walk(ctx, name, func(e Entry) error {
		c.mu.Lock()
		e.Changed = c.origins.of(e)
		c.mu.Unlock()
		return visit(e)
	})
}

func (s *stored) Write(ctx context.Context, name string, data []byte) error {
	return s.change(ctx, func() error { return s.Sandbox.Write(ctx, name, data) })
}

func (s *stored) Create(ctx context.Context, name string, data []byte) error {
	return s.change(ctx, func() error { return s.Sandbox.Create(ctx, name, data) })
}

func (s *stored) Run(ctx context.Context, c Command) (code int, _ error) {
	err := s.change(ctx, func() (err error) {
		code, err = s.Sandbox.Run(ctx, c)
		return err
	})
	return code, err
}
