package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/termtext"
)

// showList prints items as a table or a JSON array. empty is the note for when there are none.
func showList[T any](a *app, items []T, empty, header string, row func(T) []any) error {
	return a.Result(items, func() {
		if len(items) == 0 {
			a.Notef("%s", empty)
			return
		}
		rows := make([][]any, len(items))
		for i, item := range items {
			rows[i] = row(item)
		}
		a.Table(header, rows)
	})
}

// state colours the state of an agent, a deployment or a run.
func state(name string) ui.Styled {
	switch name {
	case "running", "completed", "connected", "open":
		return ui.Green(name)
	case "failed":
		return ui.Red(name)
	case "stopped", "canceled":
		return ui.Dim(name)
	}
	return ui.Yellow(name)
}

// ago words a time for a table.
func ago(t time.Time) string {
	switch since := time.Since(t); {
	case since < -time.Minute || since > 7*24*time.Hour:
		return t.Local().Format(time.DateOnly)
	case since < time.Minute:
		return "just now"
	case since < time.Hour:
		return fmt.Sprintf("%dm ago", int(since.Minutes()))
	case since < 24*time.Hour:
		return fmt.Sprintf("%dh ago", int(since.Hours()))
	default:
		return fmt.Sprintf("%dd ago", int(since.Hours()/24))
	}
}

// short is the end of a UUID: its start is the time, which neighbours share.
func short(id string) string {
	if len(id) == 36 && strings.Count(id, "-") == 4 {
		return id[28:]
	}
	return id
}

// isID reports whether typed is id, or enough of its end.
func isID(id, typed string) bool {
	return id == typed || len(typed) >= 6 && strings.HasSuffix(id, typed)
}

func shortHash(hash string) string { return hash[:min(len(hash), 10)] }

// showChanges prints each file's diff or, where there is none, its name.
func (a *app) showChanges(changes []client.FileChange) {
	for _, change := range changes {
		if change.Diff == "" {
			a.Printf("  %s %s\n", ui.Dim(fmt.Sprintf("%-8s", change.Kind)), change.Path)
		}
		inHunks := false
		for line := range strings.Lines(change.Diff) {
			line = strings.TrimSuffix(line, "\n")
			switch inHunks = inHunks || strings.HasPrefix(line, "@@"); {
			case !inHunks:
				a.Printf("%s\n", ui.Bold(line))
			case strings.HasPrefix(line, "+"):
				a.Printf("%s\n", ui.Green(line))
			case strings.HasPrefix(line, "-"):
				a.Printf("%s\n", ui.Red(line))
			case strings.HasPrefix(line, "@@"):
				a.Printf("%s\n", ui.Cyan(line))
			default:
				a.Printf("%s\n", line)
			}
		}
	}
}

func (a *app) showGrants(grants []client.Grant) {
	if len(grants) > 0 {
		a.Printf("%s\n", ui.Yellow("New permissions:"))
	}
	for _, grant := range grants {
		a.Printf("  %s\n", termtext.Line(grant.Subject+" "+grant.Detail))
	}
}

// showOutcome reports a change to the definition. done says what happened, unless it was a dry run.
func (a *app) showOutcome(outcome client.Outcome, err error, done string) error {
	if err != nil {
		return err
	}
	return a.Result(outcome, func() {
		switch {
		case len(outcome.Changes) == 0:
			a.Printf("No file differs.\n")
		case !outcome.DryRun:
			a.Printf("%s %s\n", ui.Green("✓"), done)
		}
		a.showChanges(outcome.Changes)
		a.showGrants(outcome.Permissions)
		if outcome.DryRun {
			a.Notef("This was a dry run: nothing was changed.")
		}
	})
}

func dryRunFlag(cmd *cobra.Command, dryRun *bool) *cobra.Command {
	cmd.Flags().BoolVar(dryRun, "dry-run", false, "show the diff, and change nothing")
	return cmd
}

func costOf(usage *client.EventUsage) string {
	if usage == nil || usage.Unpriced {
		return "cost unknown"
	}
	return dollars(usage.Cost)
}

func dollars(cost float64) string {
	if cost > 0 && cost < 0.001 {
		return "<$0.001"
	}
	return fmt.Sprintf("$%.3f", cost)
}

func elapsed(d time.Duration) string {
	if d < 10*time.Second {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
