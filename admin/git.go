package admin

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/agent/git"
	"github.com/cast-runtime/cast/control"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
)

func (d *Door) registerGit(a *api) {
	named[git.Status](a, "GitStatus")
	named[git.Commit](a, "GitCommit")
	named[git.Author](a, "GitAuthor")
	named[git.Branch](a, "GitBranch")
	created := status(http.StatusCreated)
	route(a, access.Admin, "POST /admin/git/init", "gitInit", "Make the agent's folder a repository", d.gitInit, created)
	route(a, access.Read, "GET /admin/git/status", "gitStatus", "List what is staged and what is not", d.gitStatus)
	route(a, access.Admin, "POST /admin/git/add", "gitAdd", "Stage files", d.gitAdd)
	route(a, access.Admin, "POST /admin/git/commit", "gitCommit", "Commit what is staged", d.gitCommit, created)
	route(a, access.Read, "GET /admin/git/log", "gitLog", "List the branch's commits, newest first", d.gitLog)
	route(a, access.Read, "GET /admin/git/diff", "gitDiff", "Show what is not committed", d.gitDiff)
	route(a, access.Read, "GET /admin/git/branches", "listGitBranches", "List the branches", d.listBranches)
	route(a, access.Admin, "POST /admin/git/branches", "createGitBranch", "Start a branch at the current commit", d.createBranch)
	route(a, access.Admin, "DELETE /admin/git/branches/{name...}", "deleteGitBranch", "Remove a branch", d.deleteBranch)
	route(a, access.Admin, "POST /admin/git/switch", "gitSwitch", "Make another branch live", d.gitSwitch)
}

func (d *Door) gitInit(ctx context.Context, _ *nothing) (*answer[git.Status], error) {
	if err := d.Control.GitInit(ctx); err != nil {
		return nil, err
	}
	return d.gitStatus(ctx, nil)
}

func (d *Door) gitStatus(ctx context.Context, _ *nothing) (*answer[git.Status], error) {
	return reply(control.ReadGit(ctx, d.Control, (*git.Repo).Status))
}

type gitAddRequest struct {
	Paths []string `json:"paths,omitzero" doc:"Files and folders. The default is the whole definition."`
}

func (d *Door) gitAdd(ctx context.Context, in *struct{ Body gitAddRequest }) (*answer[git.Status], error) {
	if err := d.Control.GitAdd(ctx, in.Body.Paths); err != nil {
		return nil, err
	}
	return d.gitStatus(ctx, nil)
}

type gitCommitRequest struct {
	Message string     `json:"message"`
	All     bool       `json:"all,omitzero" doc:"Stage the whole definition first."`
	Author  git.Author `json:"author,omitzero"`
}

func (d *Door) gitCommit(ctx context.Context, in *struct{ Body gitCommitRequest }) (*answer[git.Commit], error) {
	return reply(d.Control.GitCommit(ctx, in.Body.Message, in.Body.Author, in.Body.All))
}

func (d *Door) gitLog(ctx context.Context, in *Paging) (*answer[page[git.Commit]], error) {
	seen, err := strconv.ParseUint(cmp.Or(in.Cursor, "0"), 10, 30)
	if err != nil {
		return nil, fault.New(fault.Invalid, "cursor: is not one that this list gave; start again without it")
	}
	end, next := int(seen)+in.Limit, ""
	commits, err := control.ReadGit(ctx, d.Control, func(repo *git.Repo, _ agent.Tree) ([]git.Commit, error) { return repo.Log(end + 1) })
	if len(commits) > end {
		commits, next = commits[:end], strconv.Itoa(end)
	}
	return list(commits[min(int(seen), len(commits)):], next, err)
}

func (d *Door) gitDiff(ctx context.Context, in *struct {
	Paging
	Staged bool     `query:"staged" doc:"Show only what the next commit will hold."`
	Paths  []string `query:"path,explode" doc:"Files and folders. The default is the whole definition."`
}) (*answer[page[agent.Change]], error) {
	changes, err := control.ReadGit(ctx, d.Control, func(repo *git.Repo, work agent.Tree) ([]agent.Change, error) {
		return repo.Diff(work, in.Staged, in.Paths...)
	})
	if err != nil {
		return nil, err
	}
	return pageOf(changes, in.Paging, func(c agent.Change) string { return c.Path })
}

func (d *Door) listBranches(ctx context.Context, in *Paging) (*answer[page[git.Branch]], error) {
	branches, err := control.ReadGit(ctx, d.Control, func(repo *git.Repo, _ agent.Tree) ([]git.Branch, error) { return repo.Branches() })
	if err != nil {
		return nil, err
	}
	return pageOf(branches, *in, func(b git.Branch) string { return b.Name })
}

type gitBranchRequest struct {
	Name string `json:"name" doc:"The branch's name."`
}

func (d *Door) createBranch(ctx context.Context, in *struct{ Body gitBranchRequest }) (*nothing, error) {
	return nil, d.Control.GitBranch(ctx, in.Body.Name)
}

func (d *Door) deleteBranch(ctx context.Context, in *byName) (*nothing, error) {
	return nil, d.Control.GitDeleteBranch(ctx, in.Name)
}

func (d *Door) gitSwitch(ctx context.Context, in *struct {
	Changing
	Body gitBranchRequest
}) (*changed, error) {
	return in.report(d.Control.GitSwitch(ctx, in.terms(), in.Body.Name))
}
