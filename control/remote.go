package control

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/agent/git"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/spec"
)

// remoteTimeout bounds one exchange with a git host.
const remoteTimeout = 5 * time.Minute

// Credentials sign in to a git host. Each may be a reference, like ${GITLAB_TOKEN}.
type Credentials struct {
	User    string `json:"user,omitzero" doc:"For https, the user that the token belongs to. Most hosts need none."`
	Token   string `json:"token,omitzero" doc:"For https. On GitHub the default is the secret or variable GITHUB_TOKEN."`
	Key     string `json:"key,omitzero" doc:"For ssh, a private key with no passphrase."`
	HostKey string `json:"host_key,omitzero" doc:"For ssh, the host's public key: a line that ssh-keyscan prints."`
}

// github is the account that the server has been given.
func (c *Control) github() git.GitHub {
	return git.GitHub{API: c.Engine.Secrets.Lookup("GITHUB_API_URL"), Token: c.Engine.Secrets.Lookup("GITHUB_TOKEN")}
}

// signIn fills in the references. The server's own token goes to its GitHub and to no other host.
func (c *Control) signIn(address string, given Credentials) (_ git.Credentials, err error) {
	for _, value := range []*string{&given.User, &given.Token, &given.Key, &given.HostKey} {
		if *value, err = spec.Expand(*value, c.Engine.Secrets.Resolve); err != nil {
			return git.Credentials{}, fault.New(fault.Invalid, "credentials: %v", err)
		}
	}
	account := c.github()
	remote, badRemote := url.Parse(address)
	api, badAPI := url.Parse(cmp.Or(account.API, "https://api.github.com"))
	if given.Token == "" && badRemote == nil && badAPI == nil && (api.Host == remote.Host || api.Host == "api."+remote.Host) {
		given.Token = account.Token
	}
	return git.Credentials(given), nil
}

// reach runs an exchange with a remote, signed in for the address that find gives.
func (c *Control) reach(ctx context.Context, find func(string) (git.Remote, error), name string, given Credentials, exchange func(context.Context, string, git.Credentials) error) error {
	remote, err := find(name)
	if err != nil {
		return err
	}
	credentials, err := c.signIn(remote.URL, given)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	return exchange(ctx, name, credentials)
}

// GitPush sends the current branch to a remote.
func (c *Control) GitPush(ctx context.Context, remote string, credentials Credentials) error {
	return c.changeGit(ctx, "push", remote, func(repo *git.Repo, _ agent.Tree) error {
		return c.reach(ctx, repo.PushRemote, remote, credentials, repo.Push)
	})
}

// GitFetch learns a remote's branches.
func (c *Control) GitFetch(ctx context.Context, remote string, credentials Credentials) error {
	return c.inRepo(ctx, func(repo *git.Repo, _ agent.Tree) error {
		return c.reach(ctx, repo.Remote, remote, credentials, repo.Fetch)
	})
}

// GitPull brings in a remote's commits, and makes the result live.
func (c *Control) GitPull(ctx context.Context, terms Terms, remote string, credentials Credentials, author git.Author) (Outcome, error) {
	return c.moveGit(ctx, terms, "git.pull", "Pull from "+remote, func(repo *git.Repo, work agent.Tree, apply git.Apply) error {
		return c.reach(ctx, repo.Remote, remote, credentials, func(ctx context.Context, name string, credentials git.Credentials) error {
			_, err := repo.Pull(ctx, work, name, credentials, author, apply)
			return err
		})
	})
}

// GitSetRemote adds a remote, or changes its address.
func (c *Control) GitSetRemote(ctx context.Context, remote git.Remote) error {
	return c.changeGit(ctx, "remote.set", remote.Name, func(repo *git.Repo, _ agent.Tree) error { return repo.SetRemote(remote.Name, remote.URL) })
}

// GitRemoveRemote forgets a remote, and takes its address out of agent.yaml if no other has it.
func (c *Control) GitRemoveRemote(ctx context.Context, name string) error {
	return c.changeGit(ctx, "remote.delete", name, func(repo *git.Repo, _ agent.Tree) error {
		gone, err := repo.Remote(name)
		if err == nil {
			err = repo.RemoveRemote(name)
		}
		if err != nil || gone.URL != c.State().Config.Repository.URL {
			return err
		}
		if !slices.ContainsFunc(repo.Remotes(), func(r git.Remote) bool { return r.URL == gone.URL }) {
			_, err = c.Apply(ctx, Terms{}, Patch(jsonx.Raw(`{"repository":{"url":null}}`)))
		}
		return err
	})
}

// CreateOnGitHub makes a repository there, adds it as a remote, and writes its address to agent.yaml.
func (c *Control) CreateOnGitHub(ctx context.Context, name string, repository git.NewRepository, token string) (remote git.Remote, err error) {
	remote.Name = name
	err = c.changeGit(ctx, "github.create", name, func(repo *git.Repo, _ agent.Tree) error {
		if _, err := repo.Remote(name); err == nil {
			return fault.New(fault.Conflict, "there is already a remote called %q; remove it, or choose another name", name)
		}
		given, err := c.signIn("", Credentials{Token: token})
		if err != nil {
			return err
		}
		account, config := c.github(), c.State().Config
		account.Token = cmp.Or(given.Token, account.Token)
		repository.Name, repository.Description = cmp.Or(repository.Name, config.Name), config.Description
		if remote.URL, err = account.Create(ctx, repository); err != nil {
			return err
		}
		if err := repo.SetRemote(name, remote.URL); err != nil {
			return err
		}
		_, err = c.Apply(ctx, Terms{}, Patch(append(jsonx.AppendString([]byte(`{"repository":{"url":`), remote.URL), "}}"...)))
		return err
	})
	return remote, err
}

// Source is a folder in a git repository.
type Source struct {
	URL         string      `json:"url" minLength:"1" doc:"A repository's address, GitHub's owner/name, or the address of a folder's page on GitHub."`
	Ref         string      `json:"ref,omitzero" doc:"A branch or a tag, if not the default branch."`
	Folder      string      `json:"folder,omitzero" doc:"A folder in the repository, if not all of it."`
	Credentials Credentials `json:"credentials,omitzero"`
}

// Clone returns the files of a source, which have not been validated.
func (c *Control) Clone(ctx context.Context, from Source) (agent.Tree, error) {
	source := git.ParseSource(from.URL)
	source.Ref, source.Folder = cmp.Or(from.Ref, source.Ref), cmp.Or(from.Folder, source.Folder)
	credentials, err := c.signIn(source.URL, from.Credentials)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	return git.Clone(ctx, source, credentials)
}

// Import replaces the definition with the one at a source. That is an edit, so it can be undone.
func (c *Control) Import(ctx context.Context, terms Terms, from Source) (Outcome, error) {
	tree, err := c.Clone(ctx, from)
	if err != nil {
		return Outcome{}, err
	}
	return c.Apply(ctx, terms, Change{Action: "git.import", Summary: "Import " + from.URL, Edit: Replace(tree).Edit})
}
