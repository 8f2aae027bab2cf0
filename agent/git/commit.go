package git

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/gitrepo"
)

// Author is who a commit is by. What is left empty comes from git's own settings, and failing those is Cast.
type Author struct {
	Name  string `json:"name"`
	Email string `json:"email"`
}

// Commit is one entry of the log.
type Commit struct {
	Hash    string    `json:"hash"`
	Author  Author    `json:"author"`
	Time    time.Time `json:"time"`
	Message string    `json:"message"`
}

func describe(commit *object.Commit) Commit {
	return Commit{commit.Hash.String(), Author{commit.Author.Name, commit.Author.Email}, commit.Author.When, strings.TrimSpace(commit.Message)}
}

// Commit records what is staged.
func (r *Repo) Commit(message string, author Author) (Commit, error) {
	if strings.TrimSpace(message) == "" || strings.Contains(message, "\x00") {
		return Commit{}, fault.New(fault.Invalid, "a commit needs a message, as text")
	}
	branch, parent, err := r.onBranch()
	if err != nil {
		return Commit{}, err
	}
	committed, err := r.objects().listCommit(parent)
	if err != nil {
		return Commit{}, err
	}
	staged, err := r.readIndex()
	if err != nil {
		return Commit{}, err
	}
	if maps.Equal(committed, staged) {
		return Commit{}, fault.New(fault.Conflict, "nothing is staged; add the changes first")
	}
	commit, err := r.storeCommit(staged, message, author, parent)
	if err == nil {
		err = r.writeIndex(staged)
	}
	if err != nil {
		return Commit{}, err
	}
	return describe(commit), r.setReference(plumbing.NewHashReference(branch, commit.Hash))
}

func (r *Repo) storeCommit(files listing, message string, author Author, parents ...plumbing.Hash) (*object.Commit, error) {
	signature, err := r.sign(author)
	if err != nil {
		return nil, err
	}
	commit := &object.Commit{Author: signature, Committer: signature, Message: strings.TrimSpace(message) + "\n"}
	if !parents[0].IsZero() {
		commit.ParentHashes = parents
	}
	if commit.TreeHash, err = r.objects().storeTree(files); err == nil {
		commit.Hash, err = r.objects().store(commit.Encode)
	}
	return commit, err
}

func (r *Repo) sign(author Author) (object.Signature, error) {
	all, user := r.allSettings(), gitrepo.Section{Kind: "user"}
	author = Author{cmp.Or(author.Name, all.Get(user, "name")), cmp.Or(author.Email, all.Get(user, "email"))}
	if strings.ContainsAny(author.Name+author.Email, "<>\r\n\x00") {
		return object.Signature{}, fault.New(fault.Invalid, "an author's name and email cannot hold <, > or a line break")
	}
	return object.Signature{Name: cmp.Or(author.Name, "Cast"), Email: cmp.Or(author.Email, "cast@localhost"), When: time.Now().Truncate(time.Second)}, nil
}

// Log lists up to count commits of the current branch, the newest first.
func (r *Repo) Log(count int) ([]Commit, error) {
	if count < 1 {
		return nil, fault.New(fault.Invalid, "the count of commits must be at least 1")
	}
	_, head, err := r.head()
	if err != nil || head.IsZero() {
		return nil, err
	}
	first, err := r.git.CommitObject(head)
	if err != nil {
		return nil, fmt.Errorf("read the log: %w", err)
	}
	missing, err := r.beyondShallow()
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for history := object.NewCommitIterCTime(first, nil, missing); len(commits) < count; {
		commit, err := history.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("read the log: %w", err)
		}
		commits = append(commits, describe(commit))
	}
	return commits, nil
}

// beyondShallow lists the parents that a shallow clone does not have.
func (r *Repo) beyondShallow() ([]plumbing.Hash, error) {
	edges, err := r.git.Storer.Shallow()
	var parents []plumbing.Hash
	for _, hash := range edges {
		if edge, err := r.git.CommitObject(hash); err == nil {
			parents = append(parents, edge.ParentHashes...)
		}
	}
	return parents, err
}
