package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/cli/local"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/tui"
)

// onScreen opens the terminal interface on t. It fills in the options that are the same for every chat.
func (a *app) onScreen(ctx context.Context, t *target, options tui.Options) (err error) {
	h, err := a.home()
	if err != nil {
		return err
	}
	options.Agent, options.Chat = t.Client, cmp.Or(options.Chat, t.Client)
	options.Place, options.Self = cmp.Or(options.Place, t.place()), cmp.Or(t.owner, t).args()
	options.Cast, options.Save, options.Transcripts = t.cast, saveNew, filepath.Join(h.Dir, "transcripts")
	if t.owner != nil {
		options.Name = cmp.Or(options.Name, t.name) // which says where it runs
	}

	started := make(chan *local.Runtime, 1)
	closeStarted := func() error {
		select {
		case runtime := <-started:
			return runtime.Close()
		default:
			return nil
		}
	}
	defer func() { err = errors.Join(err, closeStarted()) }()
	options.Start = func(ctx context.Context) error {
		if _, err := t.Ready(ctx); err == nil {
			return nil
		}
		_ = closeStarted()                                 // its server has gone
		agent, err := newApp(a.Console).placeForDev(t.arg) // with the settings as /model and /provider have left them
		if err != nil {
			return err
		}
		runtime, err := agent.Serve(ctx, func() {}) // the screen shows that the command is at work
		if err == nil {
			started <- runtime
		}
		return err
	}

	outcome, err := tui.Run(ctx, a.In, a.Out, options)
	if outcome.Session != "" && options.Place != tui.Builder {
		if outcome.Working {
			a.Notef("The last run has not finished.")
		}
		a.Notef("%s %s %s", ui.Dim("To go on:"), t.hint("session resume"), outcome.Session)
	}
	if err != nil || outcome.Next == nil {
		return err
	}
	return newApp(a.Console).execute(ctx, outcome.Next)
}

func (t *target) place() tui.Place {
	switch {
	case t.local == nil:
		return tui.Remote
	case t.arg == "" && os.Getenv("CAST_AGENT_PATH") != "" && !t.runtime.Started():
		return tui.OnHost
	}
	return tui.Local
}

// args is [target.arg] as arguments.
func (t *target) args() []string {
	if address, ok := strings.CutPrefix(t.arg, "--url "); ok {
		return []string{"--url", address}
	}
	if t.arg == "" { // CAST_AGENT_PATH says which
		return nil
	}
	return []string{t.arg}
}

// cast runs a slash command's command line on t, with AGENT left out. A deployment's releases, and its
// siblings, are its owner's.
func (t *target) cast(ctx context.Context, console tui.Console, args ...string) error {
	in, none := io.Pipe()
	none.CloseWithError(errors.New("a slash command has no standard input: run this one in a shell"))
	inner := newApp(ui.New(in, console.Out, console.Notes))
	inner.bound, inner.Confirmer = t, console.Confirm
	if slices.Contains([]string{"release", "releases", "deploy", "upgrade", "shutdown", "registry"}, args[0]) {
		inner.bound = cmp.Or(t.owner, t)
	}
	return inner.execute(ctx, args)
}
