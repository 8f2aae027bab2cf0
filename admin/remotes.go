package admin

import (
	"context"
	"net/http"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/agent/git"
	"github.com/cast-runtime/cast/control"
	"github.com/cast-runtime/cast/internal/access"
)

func (d *Door) registerRemotes(a *api) {
	named[git.Remote](a, "GitRemote")
	named[control.Credentials](a, "GitCredentials")
	named[control.Source](a, "GitSource")
	route(a, access.Read, "GET /admin/git/remotes", "listGitRemotes", "List the remotes", d.listRemotes)
	route(a, access.Admin, "PUT /admin/git/remotes/{name}", "putGitRemote", "Add a remote, or change its address", d.putRemote)
	route(a, access.Admin, "DELETE /admin/git/remotes/{name}", "deleteGitRemote", "Forget a remote", d.deleteRemote)
	route(a, access.Admin, "POST /admin/git/github", "createGitHubRepository", "Create a GitHub repository, and add it as a remote", d.createOnGitHub, status(http.StatusCreated))
	route(a, access.Admin, "POST /admin/git/push", "gitPush", "Push the current branch", d.gitPush)
	route(a, access.Admin, "POST /admin/git/fetch", "gitFetch", "Learn a remote's branches", d.gitFetch)
	route(a, access.Admin, "POST /admin/git/pull", "gitPull", "Pull the current branch, and make it live", d.gitPull)
	route(a, access.Admin, "POST /admin/git/import", "gitImport", "Replace the definition with one from a repository", d.gitImport)
}

func (d *Door) listRemotes(ctx context.Context, in *Paging) (*answer[page[git.Remote]], error) {
	remotes, err := control.ReadGit(ctx, d.Control, func(repo *git.Repo, _ agent.Tree) ([]git.Remote, error) { return repo.Remotes(), nil })
	if err != nil {
		return nil, err
	}
	return pageOf(remotes, *in, func(r git.Remote) string { return r.Name })
}

type gitRemoteRequest struct {
	URL string `json:"url" doc:"An https or ssh address, with no credentials in it."`
}

func (d *Door) putRemote(ctx context.Context, in *struct {
	Name string `path:"name"`
	Body gitRemoteRequest
}) (*answer[git.Remote], error) {
	remote := git.Remote{Name: in.Name, URL: in.Body.URL}
	return reply(remote, d.Control.GitSetRemote(ctx, remote))
}

func (d *Door) deleteRemote(ctx context.Context, in *byName) (*nothing, error) {
	return nil, d.Control.GitRemoveRemote(ctx, in.Name)
}

type gitHubRequest struct {
	Name   string `json:"name,omitzero" doc:"NAME or OWNER/NAME. The default is the agent's name."`
	Public bool   `json:"public,omitzero"`
	Remote string `json:"remote,omitzero" default:"origin"`
	Token  string `json:"token,omitzero" doc:"A token or a reference to one. The default is the secret or variable GITHUB_TOKEN."`
}

func (d *Door) createOnGitHub(ctx context.Context, in *struct{ Body gitHubRequest }) (*answer[git.Remote], error) {
	return reply(d.Control.CreateOnGitHub(ctx, in.Body.Remote, git.NewRepository{Name: in.Body.Name, Public: in.Body.Public}, in.Body.Token))
}

// GitExchangeRequest says whom to push to or fetch from.
type GitExchangeRequest struct {
	Remote      string              `json:"remote,omitzero" default:"origin"`
	Credentials control.Credentials `json:"credentials,omitzero"`
}

func (d *Door) gitPush(ctx context.Context, in *struct{ Body GitExchangeRequest }) (*nothing, error) {
	return nil, d.Control.GitPush(ctx, in.Body.Remote, in.Body.Credentials)
}

func (d *Door) gitFetch(ctx context.Context, in *struct{ Body GitExchangeRequest }) (*nothing, error) {
	return nil, d.Control.GitFetch(ctx, in.Body.Remote, in.Body.Credentials)
}

type gitPullRequest struct {
	GitExchangeRequest
	Author git.Author `json:"author,omitzero" doc:"Of the merge, if one is needed."`
}

func (d *Door) gitPull(ctx context.Context, in *struct {
	Changing
	Body gitPullRequest
}) (*changed, error) {
	return in.report(d.Control.GitPull(ctx, in.terms(), in.Body.Remote, in.Body.Credentials, in.Body.Author))
}

func (d *Door) gitImport(ctx context.Context, in *struct {
	Changing
	Body control.Source
}) (*changed, error) {
	return in.report(d.Control.Import(ctx, in.terms(), in.Body))
}
