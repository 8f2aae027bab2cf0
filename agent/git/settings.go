package git

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	gogit "github.com/go-git/go-git/v5"
)

// maxIncludes is git's own limit on how deep files of settings include each other.
const maxIncludes = 10

// ownSettings are the repository's. The remotes come from these alone, since the user's rules for rewriting
// addresses go with ways of signing in that Cast does not have.
func (r *Repo) ownSettings() settings { return r.readSettings(r.settingsFile(), 0) }

// allSettings are the system's, the user's and the repository's, from where the git command takes them.
func (r *Repo) allSettings() (all settings) {
	var files []string
	if without, _ := strconv.ParseBool(os.Getenv("GIT_CONFIG_NOSYSTEM")); !without {
		files = append(files, cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"))
	}
	if global := os.Getenv("GIT_CONFIG_GLOBAL"); global != "" {
		files = append(files, global)
	} else {
		files = append(files, userFile("config"), locate("~/.gitconfig", ""))
	}
	for _, file := range append(files, r.settingsFile()) {
		all = append(all, r.readSettings(file, 0)...)
	}
	return all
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
func (r *Repo) readSettings(file string, depth int) (all settings) {
	data, _ := os.ReadFile(file) // few of them exist, and Open has read the repository's
	for _, s := range parseSettings(string(data)) {
		included := s.key == "path" && (s.kind == "include" || s.kind == "includeif" && r.meets(s.name, filepath.Dir(file)))
		if included && depth < maxIncludes {
			all = append(all, r.readSettings(locate(s.value, filepath.Dir(file)), depth+1)...)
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

// configure changes the repository's settings.
func (r *Repo) configure(change func(settings) settings) error {
	data, err := os.ReadFile(r.settingsFile())
	if err != nil {
		return err
	}
	return r.replace("config", []byte(change(parseSettings(string(data))).String()))
}
