package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/fault"
)

// Remote is another copy of the repository. Wherever one is named, an empty name is origin.
type Remote struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

// Remotes lists the remotes by name.
func (r *Repo) Remotes() ([]Remote, error) {
	settings, err := r.git.Config()
	if err != nil {
		return nil, fmt.Errorf("read the repository's settings: %w", err)
	}
	var remotes []Remote
	for _, name := range slices.Sorted(maps.Keys(settings.Remotes)) {
		if urls := settings.Remotes[name].URLs; len(urls) > 0 {
			remotes = append(remotes, Remote{name, withoutUser(urls[0])})
		}
	}
	return remotes, nil
}

// Remote finds one remote, so that the caller can choose the credentials for its host.
func (r *Repo) Remote(name string) (Remote, error) {
	name = cmp.Or(name, gogit.DefaultRemoteName)
	remotes, err := r.Remotes()
	if i := slices.IndexFunc(remotes, func(remote Remote) bool { return remote.Name == name }); i >= 0 {
		return remotes[i], nil
	}
	return Remote{}, cmp.Or[error](err, fault.New(fault.NotFound, "there is no remote called %.80q; add it first", name))
}

// SetRemote adds a remote, or changes its address.
func (r *Repo) SetRemote(name, address string) error {
	name = cmp.Or(name, gogit.DefaultRemoteName)
	if _, err := branchName(name); err != nil || strings.ContainsAny(name, `/"`) {
		return fault.New(fault.Invalid, "%.80q cannot name a remote; use letters, digits and -", name)
	}
	if _, err := checkURL(address); err != nil {
		return err
	}
	return r.configure(func(settings *config.Config) {
		settings.Remotes[name] = &config.RemoteConfig{Name: name, URLs: []string{address}}
	})
}

// RemoveRemote forgets a remote, and what was fetched from it.
func (r *Repo) RemoveRemote(name string) error {
	remote, err := r.Remote(name)
	if err != nil {
		return err
	}
	refs, err := r.git.References()
	if err != nil {
		return fmt.Errorf("list the references: %w", err)
	}
	err = refs.ForEach(func(ref *plumbing.Reference) error {
		if !strings.HasPrefix(ref.Name().String(), "refs/remotes/"+remote.Name+"/") {
			return nil
		}
		return r.git.Storer.RemoveReference(ref.Name())
	})
	if err != nil {
		return err
	}
	return r.configure(func(settings *config.Config) {
		delete(settings.Remotes, remote.Name)
		maps.DeleteFunc(settings.Branches, func(_ string, branch *config.Branch) bool { return branch.Remote == remote.Name })
	})
}

func (r *Repo) configure(change func(*config.Config)) error {
	settings, err := r.git.Config()
	if err != nil {
		return fmt.Errorf("read the repository's settings: %w", err)
	}
	change(settings)
	if err := settings.Validate(); err != nil { // which also gives a new remote its fetch rule
		return fmt.Errorf("check the repository's settings: %w", err)
	}
	data, err := settings.Marshal()
	if err != nil {
		return err
	}
	return r.replace("config", data)
}

// connect uses only the address that [Repo.Remote] shows, which is the one the credentials were chosen for.
func (r *Repo) connect(name string, credentials Credentials) (*gogit.Remote, transport.AuthMethod, error) {
	remote, err := r.Remote(name)
	if err != nil {
		return nil, nil, err
	}
	auth, err := credentials.signIn(remote.URL)
	tracking := config.RefSpec(fmt.Sprintf(config.DefaultFetchRefSpec, remote.Name))
	return gogit.NewRemote(r.git.Storer, &config.RemoteConfig{Name: remote.Name, URLs: []string{remote.URL}, Fetch: []config.RefSpec{tracking}}), auth, err
}

// Push sends the current branch to the branch of the same name. It never forces.
func (r *Repo) Push(ctx context.Context, name string, credentials Credentials) error {
	branch, commit, err := r.onBranch()
	if err != nil {
		return err
	}
	if commit.IsZero() {
		return fault.New(fault.Conflict, "there is nothing to push; make a commit first")
	}
	connection, auth, err := r.connect(name, credentials)
	if err != nil {
		return err
	}
	name = connection.Config().Name
	err = connection.PushContext(ctx, &gogit.PushOptions{RemoteName: name, Auth: auth, RefSpecs: []config.RefSpec{config.RefSpec(branch + ":" + branch)}})
	if err != nil && !errors.Is(err, gogit.NoErrAlreadyUpToDate) {
		return credentials.explain(err)
	}
	return r.configure(func(settings *config.Config) { // so that a bare git pull works too
		if short := shortName(branch); settings.Branches[short] == nil {
			settings.Branches[short] = &config.Branch{Name: short, Remote: name, Merge: branch}
		}
	})
}

// Fetch learns a remote's branches, so that [Repo.Switch] can start from one. The definition does not change.
func (r *Repo) Fetch(ctx context.Context, name string, credentials Credentials) error {
	connection, auth, err := r.connect(name, credentials)
	if err != nil {
		return err
	}
	err = connection.FetchContext(ctx, &gogit.FetchOptions{Auth: auth, Tags: gogit.NoTags, Prune: true})
	if err != nil && !errors.Is(err, gogit.NoErrAlreadyUpToDate) {
		return credentials.explain(err)
	}
	return nil
}

// Pull brings in the remote's branch of the current branch's name, and reports whether there was anything
// new. If both have new commits, author makes a merge. Changes that are not committed stay, unless the
// pull would overwrite them.
func (r *Repo) Pull(ctx context.Context, work agent.Tree, name string, credentials Credentials, author Author, apply Apply) (bool, error) {
	branch, ours, err := r.onBranch()
	if err != nil {
		return false, err
	}
	if err := r.Fetch(ctx, name, credentials); err != nil {
		return false, err
	}
	tracking := plumbing.NewRemoteReferenceName(cmp.Or(name, gogit.DefaultRemoteName), shortName(branch))
	theirs, err := r.commitOf(tracking)
	if err != nil {
		return false, err
	}
	if theirs.IsZero() {
		return false, fault.New(fault.Conflict, "the remote has no branch called %q; push it, or switch to one that the remote has", shortName(branch))
	}
	target, err := r.merge(ours, theirs, "Merge "+tracking.Short(), author)
	if err != nil || target == ours {
		return false, err
	}
	if err := r.move(work, target, apply); err != nil {
		return false, err
	}
	return true, r.setReference(plumbing.NewHashReference(branch, target))
}
