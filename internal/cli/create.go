package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/cast-runtime/cast/internal/folder"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// scratch makes a starter agent in a hidden folder under parent, and calls use on its server, which is passive
// and so runs nothing of the agent's. It then calls keep, if there is one, and removes what is left of the folder.
func (a *app) scratch(ctx context.Context, parent string, use func(*target) error, keep func(dir string) error) (err error) {
	h, err := a.home()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(parent, ".cast-new")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.Remove(dir)) }()
	agent, err := placeAt(h, dir, "")
	if err != nil {
		return err
	}
	if err := withLocal(ctx, "", agent, use); err != nil || keep == nil {
		return err
	}
	return keep(dir)
}

// create makes an agent, which appears whole or not at all. fill changes the starter through its server, and
// returns the name that it is to have. Its history begins with the result.
func (a *app) create(ctx context.Context, fill func(*target) (name string, _ error)) (dir string, _ error) {
	h, err := a.home()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(h.AgentsDir(), 0o700); err != nil {
		return "", err
	}
	err = a.scratch(ctx, h.AgentsDir(), func(t *target) error {
		name, err := fill(t)
		if err != nil {
			return err
		}
		if dir, err = h.NewAgentDir(name); err != nil {
			return err
		}
		return setName(ctx, t, name)
	}, func(made string) error {
		if err := folder.Remove(filepath.Join(made, ".cast")); err != nil {
			return err
		}
		return os.Rename(made, dir)
	})
	return dir, err
}

func setName(ctx context.Context, t *target, name string) error {
	_, err := t.PatchAgent(ctx, append(jsonx.AppendString([]byte(`{"name":`), name), '}'), nil)
	return err
}

// checkFree refuses a name that [app.create] would, before any work is spent on it. An empty one is yet to be chosen.
func (a *app) checkFree(name string) error {
	h, err := a.home()
	if err == nil && name != "" {
		_, err = h.NewAgentDir(name)
	}
	return err
}
