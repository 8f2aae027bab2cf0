package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/home"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/termtext"
	"github.com/cast-runtime/cast/internal/wording"
)

func (a *app) sessionCommand() *cobra.Command {
	cmd := family("session", "List, resume, fork and export conversations",
		a.listSessionsCommand(), a.newSessionCommand(),
		a.oneSessionCommand("resume [AGENT] SESSION", "Go on with a conversation", a.resumeSession),
		a.oneSessionCommand("show [AGENT] SESSION", "Print a conversation", a.showSession),
		a.forkSessionCommand(),
		a.oneSessionCommand("rename [AGENT] SESSION NAME", "Name a conversation", a.renameSession),
		a.exportSessionCommand(), a.saveScenarioCommand(),
		a.agentCommand("import AGENT FILE", "Make a conversation from an export", a.importSession),
		a.forcible(a.oneSessionCommand("delete [AGENT] SESSION", "Delete a conversation, with its files", a.deleteSession)))
	cmd.Aliases = []string{"sessions"}
	return cmd
}

// agentSession is a session in a list that spans agents.
type agentSession struct {
	Agent string `json:"agent"`
	client.Session
}

func (a *app) listSessionsCommand() *cobra.Command {
	limit := positive(20)
	cmd := a.spanningCommand("list [AGENT]", "List conversations, the latest first", func(ctx context.Context, each visitor) error {
		var sessions []agentSession
		err := each(func(t *target) error {
			found, err := first(int(limit), sessionPages(ctx, t, client.ListSessionsOptions{}))
			for _, s := range found {
				sessions = append(sessions, agentSession{Agent: t.name, Session: s})
			}
			return err
		})
		if err != nil {
			return err
		}
		slices.SortStableFunc(sessions, func(x, y agentSession) int { return y.ActiveAt.Compare(x.ActiveAt) })
		return showList(a, sessions[:min(len(sessions), int(limit))], "No sessions yet.", "ID AGENT TURNS ACTIVE TITLE", func(s agentSession) []any {
			return []any{ui.Bold(short(s.ID)), s.Agent, s.Turns, ago(s.ActiveAt), s.Title}
		})
	})
	cmd.Flags().VarP(&limit, "count", "n", "how many to show")
	return cmd
}

func (a *app) newSessionCommand() *cobra.Command {
	var request client.SessionRequest
	cmd := a.agentCommand("new AGENT", "Start an empty conversation", func(ctx context.Context, t *target, _ []string) error {
		s, err := t.CreateSession(ctx, request)
		return a.showNewSession(t, s, err)
	})
	cmd.Flags().StringVar(&request.Name, "name", "", "a `name` to find it by")
	return cmd
}

func (a *app) showNewSession(t *target, s client.Session, err error) error {
	if err != nil {
		return err
	}
	return a.Done(s, "Made the session %s. Go on with it: %s %s", ui.Bold(cmp.Or(s.Name, short(s.ID))), t.hint("session resume"), short(s.ID))
}

func (a *app) resumeSession(ctx context.Context, t *target, s client.Session, _ []string) error {
	return a.converse(ctx, t, s.ID)
}

func (a *app) showSession(ctx context.Context, t *target, s client.Session, _ []string) error {
	transcript, err := t.GetSession(ctx, s.ID, nil)
	if err != nil {
		return err
	}
	return a.Result(transcript, func() {
		for _, m := range transcript.Messages {
			// Indented, so that no text can pass for another speaker's.
			if text := strings.ReplaceAll(strings.TrimSpace(m.Text), "\n", "\n  "); m.Role != "tool" && text != "" {
				a.Printf("%s\n  %s\n", ui.Bold(m.Role+":"), text)
			}
			for _, call := range m.Calls {
				a.Printf("%s %s\n", ui.Cyan("[tool: "+termtext.Line(call.Name)+"]"), ui.Dim(ui.Shorten(string(call.Arguments), 200)))
			}
		}
	})
}

func (a *app) forkSessionCommand() *cobra.Command {
	var name string
	var turn positive
	cmd := a.oneSessionCommand("fork [AGENT] SESSION", "Copy a conversation, to go on another way", func(ctx context.Context, t *target, s client.Session, _ []string) error {
		fork, err := t.ForkSession(ctx, s.ID, client.ForkRequest{Name: name, Turn: int64(turn)})
		return a.showNewSession(t, fork, err)
	})
	cmd.Flags().StringVar(&name, "name", "", "a `name` for the copy")
	cmd.Flags().Var(&turn, "turn", "the last turn to copy (default: all)")
	return cmd
}

func (a *app) renameSession(ctx context.Context, t *target, s client.Session, args []string) error {
	s, err := t.RenameSession(ctx, s.ID, client.Renaming{Name: args[0]})
	if err != nil {
		return err
	}
	return a.Done(s, "The session %s is now %s.", short(s.ID), ui.Bold(s.Title))
}

func (a *app) exportSessionCommand() *cobra.Command {
	var out string
	cmd := a.oneSessionCommand("export [AGENT] SESSION", "Write a conversation as JSON", func(ctx context.Context, t *target, s client.Session, _ []string) error {
		export, err := t.ExportSession(ctx, s.ID)
		if err != nil {
			return err
		}
		err = a.saveAs(out, func(file io.Writer) error { return ui.WriteJSON(file, export) })
		if err != nil || out == "-" {
			return err
		}
		return a.Done(map[string]string{"path": out}, "Saved %s in %s.", wording.Count(len(export.Messages), "message"), out)
	})
	cmd.Flags().StringVarP(&out, "out", "o", "-", "the `file` to write, or - for standard output")
	return a.forcible(cmd)
}

func (a *app) importSession(ctx context.Context, t *target, args []string) error {
	saved, err := a.readFile(ctx, args[0])
	if err != nil {
		return err
	}
	var export client.SessionExport
	if err := jsonx.Unmarshal([]byte(home.Text(saved)), &export); err != nil {
		return fmt.Errorf("%s is not an exported session: %s", args[0], jsonx.Explain(err))
	} else if export.Messages == nil {
		return fmt.Errorf("%s is not an exported session: it has no messages", args[0])
	}
	s, err := t.ImportSession(ctx, export, nil)
	return a.showNewSession(t, s, err)
}

func (a *app) deleteSession(ctx context.Context, t *target, s client.Session, _ []string) error {
	if err := a.Confirm(ctx, "Delete the session %s, with its files?", ui.Bold(cmp.Or(s.Title, short(s.ID)))); err != nil {
		return err
	}
	if err := t.DeleteSession(ctx, s.ID); err != nil {
		return err
	}
	return a.Done(s, "Deleted the session %s.", short(s.ID))
}
