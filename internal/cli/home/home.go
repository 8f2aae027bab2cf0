// Package home is what the command line keeps in ~/.cast: settings, keys and the agents' folders.
package home

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Home is the folder, with its settings.
type Home struct {
	Dir string
	Config
	// Warn is told of trouble that need not stop a command.
	Warn func(error)
}

// Config is config.yaml.
type Config struct {
	Defaults struct {
		AgentStorage       string `yaml:"agent_storage"`
		BuilderModel       string `yaml:"builder_model"`
		DeploymentProvider string `yaml:"deployment_provider"`
	} `yaml:"defaults"`
	Providers map[string]Provider `yaml:"providers"`
}

// Open reads the settings in CAST_HOME, or else ~/.cast. It creates nothing.
func Open(warn func(error)) (*Home, error) {
	dir, err := filepath.Abs(untilde(cmp.Or(os.Getenv("CAST_HOME"), "~/.cast")))
	if err != nil {
		return nil, err
	}
	h := &Home{Dir: dir, Warn: warn}
	text, err := readText(h.configFile())
	if err != nil {
		return nil, err
	}
	if err := yaml.Unmarshal([]byte(text), &h.Config); err != nil {
		return nil, fmt.Errorf("%s: %s", h.configFile(), explain(err))
	}
	return h, nil
}

// explain leaves out the values that the YAML library quotes, which may be keys.
func explain(err error) string {
	if wrong, ok := errors.AsType[*yaml.TypeError](err); ok {
		if line, _, found := strings.Cut(wrong.Errors[0], ": cannot unmarshal"); found {
			return line + ": the value has the wrong shape; see docs/cli.md for an example"
		}
		return wrong.Errors[0]
	}
	return strings.TrimPrefix(err.Error(), "yaml: ")
}

func (h *Home) configFile() string { return filepath.Join(h.Dir, "config.yaml") }

func untilde(path string) string {
	if user, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return user + path[1:]
	}
	return path
}

// AgentsDir holds a folder for each agent.
func (h *Home) AgentsDir() string {
	dir := untilde(expand(cmp.Or(h.Defaults.AgentStorage, "agents"), os.Getenv))
	if filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(h.Dir, dir)
}

// BuilderDir holds the skills that have been added to the builder.
func (h *Home) BuilderDir() string { return filepath.Join(h.Dir, "builder") }

// Agents lists the names of the agents, in order.
func (h *Home) Agents() (names []string, err error) {
	entries, err := os.ReadDir(h.AgentsDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && IsAgent(filepath.Join(h.AgentsDir(), name)) {
			names = append(names, name)
		}
	}
	return names, err
}

// IsAgent reports whether a folder has an agent's definition or its history, from which a lost definition comes back.
func IsAgent(dir string) bool { return exists(filepath.Join(dir, "agent.yaml")) || HasRun(dir) }

// HasRun reports whether a server has ever served the agent in a folder.
func HasRun(dir string) bool { return exists(filepath.Join(dir, ".cast", "checkout")) }

// CheckName refuses a name that would be awkward as a folder's or as an argument.
func CheckName(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if name == "" || len(name) > 64 || strings.Trim(name, allowed) != "" || strings.ContainsAny(name[:1], ".-") {
		return fmt.Errorf("%q cannot name an agent: use up to 64 letters, digits, dots, dashes and underscores, such as my-agent", name)
	}
	return nil
}

// NewAgentDir returns the folder that a new agent of that name is to have, which does not exist yet.
func (h *Home) NewAgentDir(name string) (string, error) {
	if err := CheckName(name); err != nil {
		return "", err
	}
	dir := filepath.Join(h.AgentsDir(), name)
	if exists(dir) {
		return "", fmt.Errorf("%s exists already: choose another name", dir)
	}
	return dir, os.MkdirAll(h.AgentsDir(), 0o700)
}

// Environ returns the environment for the server of the agent in dir. This process's own variables beat
// the agent's .env, which beats the stored keys, and those config.yaml. An empty variable counts as unset.
func (h *Home) Environ(dir string) ([]string, error) {
	path := filepath.Join(dir, ".env")
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	values, err := parseDotenv(text, os.Getenv)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	h.addProviders(values)
	values["CAST_BUILDER_MODEL"] = cmp.Or(values["CAST_BUILDER_MODEL"], h.Defaults.BuilderModel)
	values["CAST_BUILDER_PATH"] = cmp.Or(values["CAST_BUILDER_PATH"], h.BuilderDir())
	environ := os.Environ()
	for name, value := range values {
		if value != "" && os.Getenv(name) == "" {
			environ = append(environ, name+"="+value)
		}
	}
	return environ, nil
}
