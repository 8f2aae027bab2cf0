// Package git keeps an agent's definition in a git repository.
//
// Its work tree is the definition that the caller hands in, never the folder. So state, memory and .env
// files cannot be staged, whatever the ignore files say, and what a pull or a switch brings is validated
// before the folder changes. The caller runs one operation on a repository at a time.
package git

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-git/go-billy/v5/osfs"
	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/cast-runtime/cast/internal/durable"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/gitrepo"
)

// Repo is the repository in an agent's folder.
type Repo struct {
	dir string
	git *gogit.Repository
	// settings are the repository's own, read once so that an address cannot change after credentials are chosen for it.
	// The remotes come from these alone: the user's rules for rewriting addresses go with ways of signing in that Cast lacks.
	settings gitrepo.Settings
}

// Init makes a repository with no commits, on the branch. A failure leaves none behind.
func Init(dir, branch string) (*Repo, error) {
	head, err := branchName(branch)
	if err != nil {
		return nil, err
	}
	final := filepath.Join(dir, gogit.GitDirName)
	if _, err := os.Lstat(final); err == nil {
		return nil, fault.New(fault.Conflict, "the agent's folder is already a git repository")
	}
	draft := filepath.Join(dir, ".cast-tmp-git")
	if err = os.RemoveAll(draft); err == nil {
		err = create(draft, head)
	}
	if err == nil {
		err = os.Rename(draft, final)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make the repository: %w", err), os.RemoveAll(draft))
	}
	return Open(dir)
}

func create(gitDir string, head plumbing.ReferenceName) error {
	store := filesystem.NewStorage(osfs.New(gitDir), cache.NewObjectLRUDefault())
	repo, err := gogit.InitWithOptions(store, nil, gogit.InitOptions{DefaultBranch: head})
	if err != nil {
		return err
	}
	settings, err := repo.Config()
	if err != nil {
		return err
	}
	settings.Core.IsBare = false
	// The rules are here as well as in .gitignore, which an undo can take away.
	return errors.Join(repo.SetConfig(settings), os.Mkdir(filepath.Join(gitDir, "info"), 0o755),
		os.WriteFile(filepath.Join(gitDir, excludeFile), []byte(ignoreRules), 0o644))
}

// Open fails with a [fault.Conflict] if the folder is not itself the top of a repository. A Repo
// remembers what it has read, so open one for each operation.
func Open(dir string) (*Repo, error) {
	info, err := os.Stat(filepath.Join(dir, gogit.GitDirName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Conflict, "the agent's folder is not a git repository; run init first")
	}
	if err == nil && !info.IsDir() {
		return nil, fault.New(fault.Conflict, "the agent's folder is a submodule or a linked work tree; use the git command there")
	}
	repo, err := gitrepo.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("open the repository: %w", err)
	}
	r := &Repo{dir: dir, git: repo}
	r.settings = r.readSettings(r.settingsFile(), 0)
	return r, nil
}

// replace swaps one of the repository's own files whole. go-git truncates and then writes, so a crash
// in between would leave an empty index or branch.
func (r *Repo) replace(name string, data []byte) error {
	draft, final := filepath.Join(r.dir, gogit.GitDirName, "cast-draft"), filepath.Join(r.dir, gogit.GitDirName, name)
	if err := os.MkdirAll(filepath.Dir(final), 0o755); err != nil {
		return err
	}
	f, err := os.Create(draft)
	if err != nil {
		return err
	}
	defer f.Close()
	if old, err := os.Stat(final); err == nil {
		_ = f.Chmod(old.Mode().Perm()) // the settings may hold a password; a mount that refuses has one mode for all
	}
	if _, err := f.Write(data); err != nil {
		return err
	}
	return durable.Place(f, final)
}

func (r *Repo) setReference(ref *plumbing.Reference) error {
	return r.replace(ref.Name().String(), []byte(ref.Strings()[1]+"\n"))
}

// head returns the current branch, which is empty when there is none, and its commit, which is zero
// before the first.
func (r *Repo) head() (plumbing.ReferenceName, plumbing.Hash, error) {
	head, err := r.git.Reference(plumbing.HEAD, false)
	if err != nil {
		return "", plumbing.ZeroHash, fmt.Errorf("read HEAD: %w", err)
	}
	commit, err := r.commitOf(plumbing.HEAD)
	return head.Target(), commit, err
}

// onBranch is head for the operations that move a branch.
func (r *Repo) onBranch() (plumbing.ReferenceName, plumbing.Hash, error) {
	branch, commit, err := r.head()
	if err == nil && branch == "" {
		err = fault.New(fault.Conflict, "no branch is checked out; switch to one first")
	}
	return branch, commit, err
}

// commitOf is zero for a reference that does not exist.
func (r *Repo) commitOf(name plumbing.ReferenceName) (plumbing.Hash, error) {
	ref, err := r.git.Reference(name, true)
	if errors.Is(err, plumbing.ErrReferenceNotFound) {
		return plumbing.ZeroHash, nil
	}
	if err != nil {
		return plumbing.ZeroHash, fmt.Errorf("read %s: %w", name, err)
	}
	return ref.Hash(), nil
}
