package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/home"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/starters"
)

// maxDescription is in bytes, and more than most models would take in.
const maxDescription = 256 << 10

// made is a new agent.
type made struct {
	Name string `json:"name"`
	Path string `json:"path"`
	// BuilderModel is empty for a scaffold that no model has worked on.
	BuilderModel string `json:"builder_model"`
	Account      string `json:"account,omitzero"`
}

func (a *app) newCommand() *cobra.Command {
	b := building{app: a}
	cmd := command("new [NAME]", "Make an agent from a description", func(ctx context.Context, args []string) error {
		if a.url != "" {
			return usagef("this makes an agent on this machine; to change a server's, use cast edit")
		}
		name := optional(args, 0)
		if err := a.checkFree(name); err != nil {
			return err
		}
		description, err := a.askDescription(ctx, "What should the agent do?")
		if err != nil {
			return err
		}
		agent, err := b.makeAgent(ctx, name, description)
		if err != nil {
			return err
		}
		return a.Done(agent, "Created %s in %s. Run it with: cast dev %s", ui.Bold(agent.Name), agent.Path, agent.Name)
	})
	cmd.Long = cmd.Short + ".\nIt asks for the description, or reads it from standard input."
	cmd.Example = `  echo "Name: mailer. Summarises email." | cast new`
	return b.withFlags(cmd)
}

func (a *app) askDescription(ctx context.Context, question string) (string, error) {
	if !a.Interactive() {
		piped, err := a.ReadAll(ctx)
		return strings.ToValidUTF8(home.Text(piped), "\ufffd"), err
	}
	a.Notef("%s", ui.Bold(question))
	line, err := a.ReadLine(ctx, "> ")
	if errors.Is(err, io.EOF) {
		err = ui.ErrDeclined
	}
	return line, err
}

// makeAgent writes a scaffold, and has the builder work on that if it has a model. The scaffold stays if the
// builder fails, so the description is not lost.
func (b *building) makeAgent(ctx context.Context, name, text string) (agent made, err error) {
	label, description := starters.CutName(text)
	switch {
	case description == "":
		return agent, usagef("the description is missing: say what the agent should do")
	case len(description) > maxDescription:
		return agent, fmt.Errorf("the description is longer than %d KiB: shorten it, and add the rest as a skill", maxDescription>>10)
	}
	h, err := b.home()
	if err != nil {
		return agent, err
	}
	chosen := cmp.Or(name, label)
	agent.Name = cmp.Or(chosen, freeName(h, starters.SuggestName(description)))
	var builder client.BuilderStatus
	agent.Path, err = b.create(ctx, func(t *target) (_ string, err error) {
		if builder, err = t.GetBuilder(ctx); err == nil {
			_, err = t.EditAgent(ctx, client.EditRequest{Files: starters.Scaffold(agent.Name, description).WithModel(builder.SuggestedModel)}, nil)
		}
		return agent.Name, err
	})
	if err != nil {
		return agent, err
	}
	if !builder.Ready {
		b.Notef("No model was used, so this is a scaffold with your description as its instructions.\n%s",
			ui.Dim("For more, store a key (cast provider enable openrouter) or see cast model, and then: cast edit "+agent.Name))
		return agent, nil
	}

	agent.BuilderModel = builder.Model
	suggested := agent.Name
	err = b.with(ctx, agent.Name, func(t *target) (err error) {
		if agent.Account, err = b.talk(ctx, t, brief(chosen, description)); err != nil || chosen != "" {
			return err
		}
		head, err := t.GetAgent(ctx)
		suggested = head.Name
		return err
	})
	if err != nil {
		return agent, fmt.Errorf("%w\n%s is kept as far as it got. To go on: cast edit %[2]s", err, agent.Name)
	}
	b.adoptName(ctx, h, &agent, suggested)
	return agent, nil
}

func brief(name, description string) string {
	naming := "Its name is a placeholder, so choose a better one."
	if name != "" {
		naming = "Keep its name, " + name + "."
	}
	return "Make this new agent from the description below. " + naming + "\n\n" + description
}

// adoptName moves the folder to the name that the builder chose, where that can be done.
func (a *app) adoptName(ctx context.Context, h *home.Home, agent *made, name string) {
	if name == agent.Name {
		return
	}
	dir, taken := h.NewAgentDir(name)
	place, err := a.place(agent.Name)
	if err = cmp.Or(taken, err); err == nil {
		err = place.WhileStopped(ctx, func() error { return os.Rename(place.Dir, dir) })
	}
	if err != nil {
		a.Notef("The builder named it %s, but its folder stays %s: %s", name, agent.Name, err)
		return
	}
	agent.Name, agent.Path = name, dir
}

func freeName(h *home.Home, stem string) string {
	for name, n := stem, 2; ; name, n = fmt.Sprintf("%s-%d", stem, n), n+1 {
		if _, err := os.Lstat(filepath.Join(h.AgentsDir(), name)); err != nil {
			return name
		}
	}
}

// createForDev makes the agent that cast dev was asked to run, from a description if a person gives one.
func (a *app) createForDev(ctx context.Context, name string, headless bool) (err error) {
	var description string
	if a.Interactive() && !headless {
		if description, err = a.askDescription(ctx, "There is no agent named "+name+" yet. What should it do? (Enter for a plain assistant)"); err != nil {
			return err
		}
	}
	if strings.TrimSpace(description) == "" {
		_, err = a.create(ctx, func(*target) (string, error) { return name, nil })
	} else {
		_, err = (&building{app: a, once: true}).makeAgent(ctx, name, description)
	}
	return err
}
