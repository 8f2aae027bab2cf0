// Package git does the work of the git tools. It runs in a confined child and never in the server: a model
// can write anything into .git, and go-git was not made to distrust a repository.
package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"

	"github.com/cast-runtime/cast/internal/gitrepo"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/spec"
)

// Job is one call of a git tool. It travels on standard input, where no other process can see a credential.
type Job struct {
	// Tool is the tool's name, and Repo the repository's folder, relative to the working folder.
	Tool, Repo string

	Paths   []string       // git_add, git_diff
	Staged  bool           // git_diff
	Message string         // git_commit
	Count   int            // git_log
	Branch  string         // git_push
	Remote  spec.GitRemote // git_push, with its references expanded
}

// Main reads a [Job], does it, and prints what the model is told. It returns the process's exit code.
func Main([]string) int {
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	if err := do(context.Background(), os.Stdin, out); err != nil {
		fmt.Fprintln(out, err)
		return 1
	}
	return 0
}

func do(ctx context.Context, in io.Reader, out io.Writer) error {
	var job Job
	data, err := io.ReadAll(in)
	if err = errors.Join(err, jsonx.Unmarshal(data, &job)); err != nil {
		return err
	}
	repo, err := open(job, out)
	if err != nil {
		return err
	}
	switch job.Tool {
	case "git_status":
		return repo.status()
	case "git_add":
		return repo.add(job.Paths)
	case "git_commit":
		return repo.commit(job.Message)
	case "git_diff":
		return repo.diff(job.Paths, job.Staged)
	case "git_log":
		return repo.log(job.Count)
	case "git_push":
		return repo.push(ctx, job.Remote, job.Branch)
	}
	return fmt.Errorf("there is no tool %q", job.Tool)
}

type repository struct {
	*gogit.Repository
	work *gogit.Worktree
	dir  string
	out  io.Writer
}

// open lets git_add make the repository, since a workspace starts empty and an agent may have no shell.
func open(job Job, out io.Writer) (*repository, error) {
	dir := filepath.Clean(job.Repo)
	if !filepath.IsLocal(dir) {
		return nil, errors.New("repo must be a folder in the workspace, and relative to it")
	}
	if _, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("there is no folder %s", dir)
	}
	repo, err := gitrepo.Open(dir)
	if errors.Is(err, gogit.ErrRepositoryNotExists) {
		if job.Tool != "git_add" {
			return nil, fmt.Errorf("%q is not the top of a git repository; set repo to one, or start one with git_add", dir)
		}
		fmt.Fprintln(out, "Made a new repository.")
		repo, err = gogit.PlainInitWithOptions("./"+dir, &gogit.PlainInitOptions{
			InitOptions: gogit.InitOptions{DefaultBranch: plumbing.Main},
		})
	}
	if err != nil {
		return nil, err
	}
	work, err := repo.Worktree()
	return &repository{repo, work, dir, out}, err
}

// branch is the name of the branch that is checked out, which may have no commit yet.
func (r *repository) branch() (string, bool) {
	head, err := r.Reference(plumbing.HEAD, false)
	if err != nil || !head.Target().IsBranch() {
		return "", false
	}
	return head.Target().Short(), true
}
