package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"
)

// remote is a sandbox whose commands run on a machine. The server's folder stays the workspace's home: the
// machine is sent what has changed before each command, and gives back what the command changed. So the file
// tools, git, artifacts, forks and backups are the same everywhere, and a machine can end without a file being lost.
type remote struct {
	*local
	pool  *Pool
	place Place
}

// relative turns a name as commands see it into one that the server's folder has.
func (r *remote) relative(ctx context.Context, name string) string {
	if !path.IsAbs(name) {
		return name
	}
	_ = r.pool.each(ctx, []owned{{r.place.Session, key(r.place.Session, r.place.Name)}}, func(s *slot) error {
		if rest, inside := strings.CutPrefix(name+"/", path.Join(s.Root, workFolder)+"/"); inside && s.Root != "" {
			name = path.Clean("./" + rest)
		}
		return nil
	}) // a name that stays absolute is refused
	return name
}

func (r *remote) Read(ctx context.Context, name string) ([]byte, error) {
	return r.local.Read(ctx, r.relative(ctx, name))
}

func (r *remote) Write(ctx context.Context, name string, data []byte) error {
	return r.local.Write(ctx, r.relative(ctx, name), data)
}

func (r *remote) Create(ctx context.Context, name string, data []byte) error {
	return r.local.Create(ctx, r.relative(ctx, name), data)
}

func (r *remote) Walk(ctx context.Context, name string, visit func(Entry) error) error {
	return r.local.Walk(ctx, r.relative(ctx, name), visit)
}

// apartName is the machine for commands that are trusted with secrets. On the model's own machine, the model
// could read them, or replace the programs that get them.
const apartName = "apart"

func (r *remote) Run(ctx context.Context, c Command) (int, error) {
	if c.Function != "" {
		return r.local.Run(ctx, c)
	}
	if len(c.Opened.Read)+len(c.Opened.Write)+len(r.Opened.Read)+len(r.Opened.Write) > 0 {
		return 0, fmt.Errorf("paths opens folders of the server, which a %s sandbox cannot reach", r.place.Spec.Provider)
	}
	if err := cmp.Or(ctx.Err(), r.makeDir()); err != nil {
		return 0, err
	}
	name := r.place.Name
	if c.Apart {
		name = path.Join(name, apartName)
	}
	s := r.pool.hold(r.place.Session, key(r.place.Session, name))
	defer r.pool.release(s)
	machine, err := r.prepare(ctx, s, &c)
	if err != nil {
		return 0, err
	}
	code, err := machine.run(ctx, c)
	return code, cmp.Or(r.finish(ctx, s, machine, err), err)
}

// prepare brings a machine up to date for a command, whose paths it changes to the machine's.
func (r *remote) prepare(ctx context.Context, s *slot, c *Command) (*mirror, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.ready(ctx, r.place)
	if err == nil {
		err = s.machine.send(ctx)
	}
	if err == nil && len(c.Read) > 0 {
		err = r.lend(ctx, s.machine, c)
	}
	if err == nil && s.Ended != "" {
		if !c.Apart && c.Stderr != nil {
			fmt.Fprintf(c.Stderr, "[This is a new sandbox: the last one ended as %s. %s]\n", s.Ended, whatIsLost)
		}
		s.Ended = ""
		err = s.save()
	}
	if err != nil {
		return nil, s.failed(ctx, err, "The command was not run.")
	}
	s.running++
	return s.machine, nil
}

// lend gives the machine the parts of the agent's files that a command can read.
func (r *remote) lend(ctx context.Context, m *mirror, c *Command) error {
	export, err := r.Export()
	if err != nil {
		return err
	}
	there, err := m.lend(ctx, export, c.Read)
	env := make([]string, len(c.Env))
	for i, entry := range c.Env {
		env[i] = strings.ReplaceAll(entry, export, there)
	}
	c.Env, c.Dir = env, strings.Replace(c.Dir, export, there, 1)
	return err
}

// finish takes back what a command changed, however that ended.
func (r *remote) finish(ctx context.Context, s *slot, m *mirror, ending error) error {
	ctx, cancel := linger(ctx)
	defer cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running, s.used = s.running-1, time.Now()
	const outcome = "The command may have run, but its changes to the workspace were not kept."
	_ = s.load(ctx) // if another replica has the machine by now, this one must keep off it
	if s.machine != m {
		return fmt.Errorf("the sandbox ended during the command. %s %s", outcome, whatIsLost)
	}
	err := ending
	if !errors.Is(ending, ErrGone) {
		err = m.fetch(ctx)
	}
	// A machine that is on its way out can fail in other ways first.
	for tries := 0; tries < 3 && err != nil && !errors.Is(err, ErrGone) && !errors.Is(err, errWorkspaceFull) && ctx.Err() == nil; tries++ {
		time.Sleep(200 * time.Millisecond << tries)
		err = m.fetch(ctx)
	}
	if errors.Is(err, ErrGone) {
		return s.failed(ctx, err, outcome)
	} else if err != nil {
		return fmt.Errorf("the command ran, but its changes to the workspace have not been saved: %s. The next command tries again", explain(err))
	}
	return nil
}

const whatIsLost = "The workspace's files were kept. All else is gone, such as $HOME and what was installed."

// failed gives up a machine that is gone or cannot take the workspace, and words that for the model.
func (s *slot) failed(ctx context.Context, err error, outcome string) error {
	if _, broken := errors.AsType[*scriptError](err); !broken && !errors.Is(err, ErrGone) {
		if e, ok := errors.AsType[*fs.PathError](err); ok {
			return fmt.Errorf("cannot copy %s to the sandbox: %w", path.Base(e.Path), e.Err)
		}
		return err
	}
	_ = s.end(ctx, "") // the watcher tries again
	return fmt.Errorf("%w. %s %s The next command starts a new sandbox", err, outcome, whatIsLost)
}
