package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/tui"
)

const editGreeting = `Tell me what to change. I can rewrite the instructions, change the model, add or restrict tools and MCP servers, and write and run scenarios.

Every change goes live at once, and /undo takes it back. One that lets the agent do more waits for your approval.`

// building is a conversation with an agent's builder.
type building struct {
	*app
	// approve says yes to all that the builder asks. once ends the conversation after its first answer.
	approve, once bool
}

func (b *building) withFlags(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&b.approve, "approve", false, "send one message, and approve the changes that widen the agent's permissions")
	return cmd
}

func (a *app) editCommand() *cobra.Command {
	b := building{app: a}
	cmd := a.agentCommand("edit AGENT [REQUEST]", "Change an agent by describing the change", func(ctx context.Context, t *target, args []string) (err error) {
		var request string
		if b.once = len(args) > 0 || !b.converses(); b.once {
			if request, err = a.prompt(ctx, args, false); err != nil {
				return err
			}
		}
		builder, err := t.GetBuilder(ctx)
		if err != nil {
			return err
		} else if !builder.Ready {
			return errors.New(builder.Problem + "\nOn this machine, see cast provider and cast model. Without a model there is: " + t.hint("update"))
		}
		account, err := b.talk(ctx, t, request)
		if err == nil && b.once {
			err = a.Result(map[string]string{"account": account}, func() {})
		}
		if lines := "\n" + account; err == nil && strings.Contains(lines, "\nNot applied: ") && !strings.Contains(lines, "\nApplied: ") {
			return errors.New("no change was applied")
		}
		return err
	})
	cmd.Example = `  cast edit demo` + "\n" + `  cast edit demo "Answer in French"`
	return b.withFlags(cmd)
}

func (b *building) converses() bool { return b.Interactive() && !b.once && !b.approve && !b.JSON }

// talk sends the builder a message, and goes on as a chat if there is a person. Otherwise it returns the
// server's account of what was applied.
func (b *building) talk(ctx context.Context, t *target, message string) (account string, _ error) {
	builder := *t
	builder.Client, builder.name = t.Builder(), "the builder of "+t.name
	switch {
	case b.converses() && b.FullScreen():
		options := tui.Options{Place: tui.Builder, Chat: builder.Client, Name: "builder: " + t.name, Opening: message}
		if message == "" {
			options.Greeting = editGreeting
		}
		return "", b.onScreen(ctx, t, options)
	case b.converses() && message == "":
		return "", b.plainChat(ctx, &builder, "")
	}
	turn := turn{app: b.app, to: &builder, quiet: b.JSON, approveAll: b.approve}
	result, err := turn.send(ctx, client.Query{Prompt: message})
	if err == nil {
		err = turn.conclude(ctx, result)
	}
	if err == nil && b.converses() {
		return "", b.plainChat(ctx, &builder, result.Session)
	}
	return result.Reason, err
}
