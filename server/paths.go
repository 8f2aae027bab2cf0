package server

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cast-runtime/cast/tools/confine"
)

// settlePaths fills in the default folders, and refuses an arrangement in which a tool could reach the
// server's own files or the server's state would count as part of the agent.
func (c *Config) settlePaths() (err error) {
	if c.AgentPath == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("set CAST_AGENT_PATH to the agent's folder: %w", err)
		}
		c.AgentPath = filepath.Join(home, ".cast", "agents", "default")
	}
	c.DataPath = cmp.Or(c.DataPath, filepath.Join(c.AgentPath, ".cast"))
	c.SharedPath = cmp.Or(c.SharedPath, c.DataPath)
	for _, path := range []*string{&c.AgentPath, &c.DataPath, &c.SharedPath, &c.Workspace} {
		if *path != "" {
			if *path, err = realPath(*path); err != nil {
				return err
			}
		}
	}
	switch {
	case confine.Within(c.DataPath, c.AgentPath) && !confine.Within(c.DataPath, filepath.Join(c.AgentPath, ".cast")):
		return errors.New("CAST_DATA_PATH is in the agent's folder, where the keys would become part of the agent: move it out, or leave it unset")
	case confine.Within(c.SharedPath, c.AgentPath) && !confine.Within(c.SharedPath, filepath.Join(c.AgentPath, ".cast")):
		return errors.New("CAST_SHARED_PATH is in the agent's folder, where the sessions' files would become part of the agent: move it out")
	case c.Workspace == "":
	case confine.Within(c.AgentPath, c.Workspace) || confine.Within(c.DataPath, c.Workspace):
		return errors.New("CAST_WORKSPACE contains the agent's folder or the data folder, which tools must not reach: choose another folder")
	case confine.Within(c.Workspace, c.AgentPath) || confine.Within(c.Workspace, c.DataPath):
		return errors.New("CAST_WORKSPACE is inside the agent's folder or the data folder, which tools must not change: choose another folder")
	case confine.Within(c.Workspace, c.SharedPath) || confine.Within(c.SharedPath, c.Workspace):
		return errors.New("CAST_WORKSPACE and CAST_SHARED_PATH overlap, so tools could reach other sessions' homes: choose two folders side by side")
	}
	return nil
}

// protected are the folders that no tool may reach, also as they were given, since the links in them must not be replaced.
func (c *Config) protected() []string {
	return []string{c.DataPath, c.AgentPath, c.SharedPath, c.BuilderPath, c.Env["CAST_DATA_PATH"], c.Env["CAST_AGENT_PATH"], c.Env["CAST_SHARED_PATH"]}
}

// realPath makes a path absolute and follows its links, as far as it exists.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, os.ErrNotExist) {
		parent, err := realPath(filepath.Dir(path))
		return filepath.Join(parent, filepath.Base(path)), err
	}
	return resolved, err
}
