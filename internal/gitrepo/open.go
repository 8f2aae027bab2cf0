// Package gitrepo opens repositories that people also work on with the git command, whose settings go-git
// is too strict to read and too rough to write.
package gitrepo

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing/cache"
	format "github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/cast-runtime/cast/internal/fault"
)

// Open is [gogit.PlainOpen], but shows go-git only the settings that it needs, since it refuses a whole
// repository over one like branch.main.rebase = merges. So nothing may write the settings through the result.
func Open(dir string) (*gogit.Repository, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// A submodule's or a linked work tree's .git is a file that names a folder.
	own := follow(filepath.Join(dir, gogit.GitDirName), "gitdir: ", filepath.Join(dir, gogit.GitDirName))
	common := follow(filepath.Join(own, "commondir"), "", own)
	text, err := os.ReadFile(filepath.Join(common, "config"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	perWorkTree, _ := os.ReadFile(filepath.Join(own, "config.worktree")) // few have one
	sparse := ParseSettings(string(perWorkTree)).Get(Section{Kind: "core"}, "sparsecheckout") == "true"
	settings, err := forGoGit(ParseSettings(string(text)), sparse)
	if err != nil {
		return nil, err
	}
	files := dotgit.NewRepositoryFilesystem(osfs.New(own), osfs.New(common))
	repo, err := gogit.Open(storage{filesystem.NewStorage(files, cache.NewObjectLRUDefault()), settings}, osfs.New(dir))
	if errors.Is(err, gogit.ErrUnknownExtension) || errors.Is(err, gogit.ErrUnsupportedExtensionRepositoryFormatVersion) {
		return nil, fault.New(fault.Conflict, "Cast cannot work on a sparse checkout, or with the extensions that .git/config lists, such as SHA-256; use the git command there")
	}
	return repo, err
}

// follow returns the folder that a file names after a prefix, or otherwise if there is no such file.
func follow(file, prefix, otherwise string) string {
	text, err := os.ReadFile(file)
	target, found := strings.CutPrefix(strings.TrimSpace(string(text)), prefix)
	switch {
	case err != nil || !found:
		return otherwise
	case filepath.IsAbs(target):
		return target
	}
	return filepath.Join(filepath.Dir(file), target)
}

// forGoGit keeps the extensions that change how a repository is read, so that go-git refuses it. In a
// sparse checkout, for one, the files that are left out would pass for deleted.
func forGoGit(all Settings, sparse bool) (*config.Config, error) {
	kept := format.New()
	for _, s := range all {
		harmless := s.Key == "worktreeconfig" && !sparse || s.Key == "preciousobjects" || s.Key == "relativeworktrees" ||
			s.Key == "objectformat" && s.Value == "sha1" || s.Key == "refstorage" && s.Value == "files"
		needed := slices.Contains([]string{"core", "user", "submodule"}, s.Kind) || s.Kind == "remote" && s.Key == "url"
		if s.Key != "" && (needed || s.Kind == "extensions" && !harmless) {
			kept.AddOption(s.Kind, s.Name, s.Key, s.Value)
		}
	}
	var text bytes.Buffer
	_ = format.NewEncoder(&text).Encode(kept) // a buffer cannot fail
	return config.ReadConfig(&text)
}

type storage struct {
	*filesystem.Storage
	settings *config.Config
}

func (s storage) Config() (*config.Config, error) { return s.settings, nil }
