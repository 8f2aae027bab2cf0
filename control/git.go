package control

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/agent/git"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/owner"
)

// ReadGit hands look the repository in the agent's folder, and the head, which is its work tree.
func ReadGit[T any](ctx context.Context, c *Control, look func(*git.Repo, agent.Tree) (T, error)) (found T, err error) {
	err = c.inRepo(ctx, func(repo *git.Repo, work agent.Tree) error {
		found, err = look(repo, work)
		return err
	})
	return found, err
}

// withGit runs one of git's operations, in its turn and once the folder's edits have been taken up.
func (c *Control) withGit(ctx context.Context, do func(*State) error) error {
	if c.DB.Shared() {
		return errNoRepository
	}
	c.repository.Lock()
	defer c.repository.Unlock()
	defer owner.InheritAll(c.Dir, ".git")
	state, err := c.Current(ctx)
	if err != nil {
		return err
	}
	return explainFolder(do(state))
}

func (c *Control) inRepo(ctx context.Context, do func(*git.Repo, agent.Tree) error) error {
	return c.withGit(ctx, func(state *State) error {
		repo, err := git.Open(c.Dir)
		if err != nil {
			return err
		}
		return do(repo, state.Tree)
	})
}

// changeGit is inRepo for what belongs in the audit log. That is written afterwards, since the change
// is not the database's.
func (c *Control) changeGit(ctx context.Context, action, target string, do func(*git.Repo, agent.Tree) error) error {
	if err := c.inRepo(ctx, do); err != nil {
		return err
	}
	return c.DB.Write(record(access.From(ctx).Name, "git."+action, target, ""))
}

func explainFolder(err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return &fault.Error{Kind: fault.Conflict, Message: "git needs an agent's folder that the server can write to", Cause: err}
	}
	return err
}

// GitInit makes the agent's folder a repository, and adds ignore rules for what is private.
func (c *Control) GitInit(ctx context.Context) error {
	return c.withGit(ctx, func(state *State) error {
		if _, err := git.Init(c.Dir, state.Config.Repository.Branch); err != nil {
			return err
		}
		_, err := c.Apply(ctx, Terms{}, Change{Action: "git.init", Summary: "Add git's ignore rules", Edit: func(head *agent.Definition) (agent.Tree, error) {
			return git.WithIgnoreRules(head.Tree)
		}})
		if err != nil {
			return errors.Join(err, os.RemoveAll(filepath.Join(c.Dir, ".git")))
		}
		return nil
	})
}

// GitAdd stages the named files and folders, or with no names the whole definition.
func (c *Control) GitAdd(ctx context.Context, paths []string) error {
	return c.changeGit(ctx, "add", some(paths), func(repo *git.Repo, work agent.Tree) error {
		return c.stage(repo, work, paths)
	})
}

func (c *Control) stage(repo *git.Repo, work agent.Tree, paths []string) error {
	if rejected := c.State().Rejected; rejected != nil {
		return rejected // what is in the folder is not what would be staged
	}
	if err := c.refuseSecrets(work); err != nil {
		return err
	}
	return repo.Add(work, paths...)
}

// GitCommit records what is staged, or with all the whole definition.
func (c *Control) GitCommit(ctx context.Context, message string, author git.Author, all bool) (commit git.Commit, err error) {
	err = c.changeGit(ctx, "commit", "HEAD", func(repo *git.Repo, work agent.Tree) error {
		if all {
			if err := c.stage(repo, work, nil); err != nil {
				return err
			}
		}
		commit, err = repo.Commit(message, author)
		return err
	})
	return commit, err
}

// GitBranch starts a branch at the current commit.
func (c *Control) GitBranch(ctx context.Context, name string) error {
	return c.changeGit(ctx, "branch.create", name, func(repo *git.Repo, _ agent.Tree) error { return repo.CreateBranch(name) })
}

// GitDeleteBranch removes a branch whose commits are kept elsewhere.
func (c *Control) GitDeleteBranch(ctx context.Context, name string) error {
	return c.changeGit(ctx, "branch.delete", name, func(repo *git.Repo, _ agent.Tree) error { return repo.DeleteBranch(name) })
}

// GitSwitch makes a branch the current one, and its definition live.
func (c *Control) GitSwitch(ctx context.Context, terms Terms, branch string) (Outcome, error) {
	return c.moveGit(ctx, terms, "git.switch", "Switch to the branch "+branch, func(repo *git.Repo, work agent.Tree, apply git.Apply) error {
		return repo.Switch(work, branch, apply)
	})
}

// errDryRun stops git after the definition has been checked, and before the branch moves.
var errDryRun = errors.New("a dry run")

// moveGit runs an operation that brings other files, which are validated like any edit.
func (c *Control) moveGit(ctx context.Context, terms Terms, action, summary string, move func(*git.Repo, agent.Tree, git.Apply) error) (outcome Outcome, err error) {
	err = c.inRepo(ctx, func(repo *git.Repo, work agent.Tree) error {
		state := c.State()
		if state.Rejected != nil {
			return state.Rejected
		}
		if err := terms.match(state.Revision); err != nil { // there may be nothing to apply
			return err
		}
		outcome = Outcome{state.Definition, state.Definition, state.Snapshot}
		return move(repo, work, func(next agent.Tree) error {
			outcome, err = c.Apply(ctx, terms, Change{Action: action, Summary: summary, Edit: func(head *agent.Definition) (agent.Tree, error) {
				merged, conflicts := agent.Merge(work, head.Tree, next)
				if len(conflicts) > 0 {
					return nil, fault.New(fault.Conflict, "%s changed meanwhile; commit that, and try again", some(conflicts))
				}
				return merged, nil
			}})
			if err == nil && terms.DryRun {
				return errDryRun
			}
			return err
		})
	})
	if errors.Is(err, errDryRun) {
		err = nil
	}
	return outcome, err
}
