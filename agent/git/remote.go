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
	"github.com/cast-runtime/cast/internal/gitauth"
	"github.com/cast-runtime/cast/internal/gitrepo"
)

// Remote is another copy of the repository. Wherever one is named, an empty name is origin.
type Remote struct {
	Name string `json:"name"`
	URL  string `json:"url"`
}

// Remotes lists the remotes by name.
func (r *Repo) Remotes() []Remote {
	addresses := map[string]string{}
	for _, s := range slices.Backward(r.settings) { // so that the first address counts
		if s.Kind == "remote" && s.Key == "url" {
			addresses[s.Name], _ = r.rewrite(s.Value, "insteadof")
		}
	}
	var remotes []Remote
	for _, name := range slices.Sorted(maps.Keys(addresses)) {
		remotes = append(remotes, Remote{name, withoutUser(addresses[name])})
	}
	return remotes
}

// rewrite applies the longest rule of a kind, insteadof or pushinsteadof, that an address starts with.
func (r *Repo) rewrite(address, key string) (rewritten string, found bool) {
	rewritten, longest := address, -1
	for _, s := range r.settings {
		if rest, ok := strings.CutPrefix(address, s.Value); ok && s.Kind == "url" && s.Key == key && len(s.Value) > longest {
			rewritten, longest = s.Name+rest, len(s.Value)
		}
	}
	return rewritten, longest >= 0
}

// Remote finds the remote that [Repo.Fetch] uses, so that the caller can choose the credentials for its host.
func (r *Repo) Remote(name string) (Remote, error) {
	name = cmp.Or(name, gogit.DefaultRemoteName)
	for _, remote := range r.Remotes() {
		if remote.Name == name {
			return remote, nil
		}
	}
	return Remote{}, fault.New(fault.NotFound, "there is no remote called %.80q; add it first", name)
}

// PushRemote is [Repo.Remote] for [Repo.Push], which may go to another address. Of several it takes the
// first, since credentials are for one host.
func (r *Repo) PushRemote(name string) (Remote, error) {
	remote, err := r.Remote(name)
	if err != nil {
		return remote, err
	}
	in := gitrepo.Section{Kind: "remote", Name: remote.Name}
	addresses, rule := r.settings.Values(in, "url"), "pushinsteadof"
	pushURLs := r.settings.Values(in, "pushurl")
	if len(pushURLs) > 0 {
		addresses, rule = pushURLs, "insteadof"
	}
	for _, given := range addresses {
		if address, found := r.rewrite(given, rule); found || len(pushURLs) > 0 {
			remote.URL = withoutUser(address)
			if _, err := checkURL(remote.URL); err != nil {
				return Remote{}, fault.New(fault.Conflict, "pushurl or pushInsteadOf in .git/config leaves %.80q with no address that Cast can push to; choose another remote", remote.Name)
			}
			break
		}
	}
	return remote, nil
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
	return r.configure(func(own gitrepo.Settings) gitrepo.Settings {
		in := gitrepo.Section{Kind: "remote", Name: name}
		isNew := own.Values(in, "url") == nil
		if own = own.Set(in, "url", address); isNew {
			own = own.Set(in, "fetch", fmt.Sprintf(config.DefaultFetchRefSpec, name))
		}
		return own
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
	return r.configure(func(own gitrepo.Settings) gitrepo.Settings {
		return slices.DeleteFunc(slices.Clone(own), func(s gitrepo.Setting) bool {
			follows := s.Kind == "branch" && (s.Key == "remote" || s.Key == "merge") && own.Get(s.Section, "remote") == remote.Name
			pushesTo := (s.Key == "pushremote" || s.Key == "pushdefault") && s.Value == remote.Name
			return s.Section == gitrepo.Section{Kind: "remote", Name: remote.Name} || follows || pushesTo
		})
	})
}

// connect uses only the address that find shows, which is the one the credentials were chosen for.
func (r *Repo) connect(find func(string) (Remote, error), name string, credentials Credentials) (*gogit.Remote, transport.AuthMethod, error) {
	remote, err := find(name)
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
	connection, auth, err := r.connect(r.PushRemote, name, credentials)
	if err != nil {
		return err
	}
	name = connection.Config().Name
	err = connection.PushContext(ctx, &gogit.PushOptions{
		RemoteName: name, RefSpecs: []config.RefSpec{config.RefSpec(branch + ":" + branch)},
		Auth: auth, ProxyOptions: gitauth.HangUp(ctx, connection.Config().URLs[0]),
	})
	if err != nil && !errors.Is(err, gogit.NoErrAlreadyUpToDate) {
		return credentials.explain(ctx, err)
	}
	in := gitrepo.Section{Kind: "branch", Name: shortName(branch)}
	if r.settings.Get(in, "remote") != "" {
		return nil
	}
	return r.configure(func(own gitrepo.Settings) gitrepo.Settings { // so that a bare git pull works too
		return own.Set(in, "remote", name).Set(in, "merge", branch.String())
	})
}

// Fetch learns a remote's branches, so that [Repo.Switch] can start from one. The definition does not change.
func (r *Repo) Fetch(ctx context.Context, name string, credentials Credentials) error {
	connection, auth, err := r.connect(r.Remote, name, credentials)
	if err != nil {
		return err
	}
	err = connection.FetchContext(ctx, &gogit.FetchOptions{Auth: auth, ProxyOptions: gitauth.HangUp(ctx, connection.Config().URLs[0]), Tags: gogit.NoTags, Prune: true})
	if err != nil && !errors.Is(err, gogit.NoErrAlreadyUpToDate) {
		return credentials.explain(ctx, err)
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
