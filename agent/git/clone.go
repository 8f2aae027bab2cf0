package git

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/memfs"
	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/gitauth"
)

// Source is a folder in a repository.
type Source struct {
	URL string
	// Ref is a branch or a tag, or empty for the default branch.
	Ref string
	// Folder is empty for the whole repository.
	Folder string
}

var (
	githubShorthand = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:github\.com/)?([\w-]+/[\w.-]+?)(?:\.git)?(?:@(\S+))?()$`)
	})
	githubPage = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:https://)?(?:www\.)?github\.com/([\w-]+/[\w.-]+)/(?:tree|blob)/([^/]+)/?(.*?)(?:/?SKILL\.md|/)?$`)
	})
)

// ParseSource reads what people paste: a repository's address, GitHub's owner/name with an optional
// @ref, or the address of a folder's page on GitHub.
func ParseSource(text string) Source {
	text = strings.TrimSpace(text)
	for _, form := range []*regexp.Regexp{githubShorthand(), githubPage()} {
		if match := form.FindStringSubmatch(text); match != nil {
			return Source{URL: "https://github.com/" + match[1] + ".git", Ref: match[2], Folder: match[3]}
		}
	}
	return Source{URL: text}
}

// Clone returns the files of a source's newest commit, and writes nothing to the disk. Private files,
// submodules, and links to anything but its files are left out. The result has not been validated.
func Clone(ctx context.Context, source Source, credentials Credentials) (agent.Tree, error) {
	auth, err := credentials.signIn(source.URL)
	if err != nil {
		return nil, err
	}
	store := boundedStore{filesystem.NewStorage(memfs.New(), cache.NewObjectLRUDefault())}
	remote := gogit.NewRemote(store, &config.RemoteConfig{Name: gogit.DefaultRemoteName, URLs: []string{source.URL}})
	hangUp := gitauth.HangUp(ctx, source.URL)
	refs, err := remote.ListContext(ctx, &gogit.ListOptions{Auth: auth, ProxyOptions: hangUp})
	if err != nil {
		return nil, credentials.explain(ctx, err)
	}
	name, err := chooseRef(refs, source.Ref)
	if err != nil {
		return nil, err
	}
	const local = "refs/heads/wanted"
	options := &gogit.FetchOptions{Auth: auth, ProxyOptions: hangUp, Depth: 1, Tags: gogit.NoTags, RefSpecs: []config.RefSpec{config.RefSpec("+" + name + ":" + local)}}
	if err := remote.FetchContext(ctx, options); err != nil {
		return nil, credentials.explain(ctx, err)
	}
	ref, err := store.Reference(local)
	if err != nil {
		return nil, fmt.Errorf("find what was fetched: %w", err)
	}
	return objects{store}.loadFolder(ref.Hash(), source.Folder)
}

// chooseRef does not count on HEAD, which on a new server often names a branch that was never pushed.
func chooseRef(refs []*plumbing.Reference, wanted string) (plumbing.ReferenceName, error) {
	choices := []plumbing.ReferenceName{plumbing.NewBranchReferenceName(wanted), plumbing.NewTagReferenceName(wanted)}
	if wanted == "" {
		choices = []plumbing.ReferenceName{plumbing.HEAD, plumbing.Main, plumbing.Master}
	}
	for _, name := range choices {
		if slices.ContainsFunc(refs, func(ref *plumbing.Reference) bool { return ref.Name() == name }) {
			return name, nil
		}
	}
	if wanted == "" {
		return "", fault.New(fault.Invalid, "the repository has no default branch; name a branch or a tag")
	}
	return "", fault.New(fault.Invalid, "the repository has no branch or tag called %.80q", wanted)
}

func (o objects) loadFolder(hash plumbing.Hash, folder string) (agent.Tree, error) {
	if tag, err := object.GetTag(o, hash); err == nil {
		hash = tag.Target
	}
	all, err := o.listCommit(hash)
	if err == nil {
		all, err = o.plain(all)
	}
	if err != nil {
		return nil, err
	}
	prefix := strings.TrimLeft(path.Clean("/"+folder)+"/", "/")
	files := listing{}
	for name, e := range all {
		if inner, ok := strings.CutPrefix(name, prefix); ok {
			files[inner] = e
		}
	}
	if len(files) == 0 {
		return nil, fault.New(fault.Invalid, "the repository has no files under %.80q", "/"+folder)
	}
	return o.load(files, slices.Sorted(maps.Keys(files)))
}

// boundedStore stops a download that passes the limit on a definition's size.
type boundedStore struct {
	*filesystem.Storage
}

func (s boundedStore) PackfileWriter() (io.WriteCloser, error) {
	pack, err := s.Storage.PackfileWriter()
	return &boundedWriter{pack, agent.MaxTreeSize}, err
}

type boundedWriter struct {
	io.WriteCloser
	room int
}

func (w *boundedWriter) Write(p []byte) (int, error) {
	if w.room -= len(p); w.room < 0 {
		return 0, fault.New(fault.TooLarge, "the repository is larger than %d MiB; upload the folder that you need", agent.MaxTreeSize>>20)
	}
	return w.WriteCloser.Write(p)
}
