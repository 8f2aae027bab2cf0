package git

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	gogit "github.com/go-git/go-git/v5"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/gitrepo"
)

// maxIncludes is git's own limit on how deep files of settings include each other.
const maxIncludes = 10

// lockMark is in a lock that Cast holds. It runs one operation at a time, so one that it finds was left by a crash.
const lockMark = "# Held by Cast.\n"

// allSettings are the system's, the user's and the repository's, from where the git command takes them.
func (r *Repo) allSettings() (all gitrepo.Settings) {
	var files []string
	if without, _ := strconv.ParseBool(os.Getenv("GIT_CONFIG_NOSYSTEM")); !without {
		files = append(files, cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"))
	}
	if global := os.Getenv("GIT_CONFIG_GLOBAL"); global != "" {
		files = append(files, global)
	} else {
		files = append(files, userFile("config"), locate("~/.gitconfig", ""))
	}
	for _, file := range files {
		all = append(all, r.readSettings(file, 0)...)
	}
	return append(all, r.settings...)
}

func (r *Repo) settingsFile() string { return filepath.Join(r.dir, gogit.GitDirName, "config") }

// userFile is the path of a file in ~/.config/git.
func userFile(name string) string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); dir != "" {
		return filepath.Join(dir, "git", name)
	}
	return locate("~/.config/git/"+name, "")
}

// locate finds a path that a setting gives. It is "" for one under ~ if there is no home, as in some containers.
func locate(name, from string) string {
	if rest, atHome := strings.CutPrefix(name, "~/"); atHome {
		if name, from = rest, os.Getenv("HOME"); from == "" {
			return ""
		}
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(from, name)
}

// readSettings puts each file that is included in the place of the line that names it.
func (r *Repo) readSettings(file string, depth int) (all gitrepo.Settings) {
	data, _ := os.ReadFile(file) // few of them exist, and Open has read the repository's
	for _, s := range gitrepo.ParseSettings(string(data)) {
		included := s.Key == "path" && (s.Kind == "include" || s.Kind == "includeif" && r.meets(s.Name, filepath.Dir(file)))
		if included && depth < maxIncludes {
			all = append(all, r.readSettings(locate(s.Value, filepath.Dir(file)), depth+1)...)
		} else {
			all = append(all, s)
		}
	}
	return all
}

// meets decides the condition of an includeIf in a file in the folder from. It knows only those on gitdir.
func (r *Repo) meets(condition, from string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	if kind != "gitdir" && kind != "gitdir/i" {
		return false
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	if !strings.HasPrefix(pattern, "./") {
		from = "/**"
	}
	pattern = locate(pattern, from)
	given, _ := filepath.Abs(filepath.Join(r.dir, gogit.GitDirName))
	resolved, _ := filepath.EvalSymlinks(given)
	return slices.ContainsFunc([]string{given, resolved}, func(dir string) bool {
		return doublestar.MatchUnvalidated(pattern, dir) ||
			kind == "gitdir/i" && doublestar.MatchUnvalidated(strings.ToLower(pattern), strings.ToLower(dir))
	})
}

// configure changes the repository's settings, under the lock that the git command takes to do so.
func (r *Repo) configure(change func(gitrepo.Settings) gitrepo.Settings) error {
	name := r.settingsFile() + ".lock"
	if mark, _ := os.ReadFile(name); string(mark) == lockMark {
		_ = os.Remove(name) // if it stays, it is reported below
	}
	lock, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fault.New(fault.Conflict, "the git command is changing the repository's settings; try again, or if none is running, remove .git/config.lock")
	}
	if err != nil {
		return err
	}
	defer os.Remove(name)
	_, err = lock.WriteString(lockMark)
	if err = errors.Join(err, lock.Close()); err != nil {
		return err
	}
	data, err := os.ReadFile(r.settingsFile())
	if err == nil {
		err = r.replace("config", []byte(change(gitrepo.ParseSettings(string(data))).String()))
	}
	r.settings = r.readSettings(r.settingsFile(), 0)
	return err
}
