package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/termtext"
	"github.com/cast-runtime/cast/internal/wording"
)

// cancelTimeout bounds what is still asked of a server after Ctrl-C.
const cancelTimeout = 10 * time.Second

// turn sends one message and tells what comes of it, line by line.
type turn struct {
	*app
	to *target
	// out is the folder for the run's files, and approve the tools whose calls need no question.
	out     string
	approve []string
	// approveAll says yes even to a call that waits for a reason of its own, which it shows.
	approveAll bool
	// events prints each event as JSON, and quiet prints nothing of the answer.
	events, quiet bool

	// midLine says that the answer's last line is open, and broke that it was ended for it.
	midLine, broke bool

	stop    func() // the spinner
	saved   map[string]bool
	trouble error // a file that could not be saved
}

// turnResult is a run's last event, with where its files are.
type turnResult struct {
	client.Event
	Saved []string `json:"saved"`
}

func (t *turn) flags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&t.out, "out", "o", artifactsDir, "the `folder` for the files that the run makes")
	cmd.Flags().StringSliceVar(&t.approve, "approve", nil, "approve the calls of this `list` of tools, without asking")
}

func (t *turn) send(ctx context.Context, query client.Query) (turnResult, error) {
	return t.watch(ctx, func(ctx context.Context) iter.Seq2[client.Event, error] { return t.to.Query(ctx, query) })
}

// watch tells a run's events, and cancels it on Ctrl-C.
func (t *turn) watch(ctx context.Context, events func(context.Context) iter.Seq2[client.Event, error]) (result turnResult, _ error) {
	t.saved, t.stop = map[string]bool{}, t.Progress("Working")
	defer t.settle()
	// Ctrl-C waits a moment for the run's id, without which the run could not be canceled.
	listening, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	run, known := "", make(chan struct{})
	defer context.AfterFunc(ctx, func() {
		select {
		case <-known:
		case <-time.After(2 * time.Second):
		}
		hangUp()
	})()
	for e, err := range events(listening) {
		if run == "" && e.Run != "" {
			run = e.Run
			close(known)
		}
		if err == nil {
			err = t.take(ctx, e, &result)
		}
		if err != nil {
			t.abandon(ctx, run)
			return result, err
		}
	}
	return result, nil
}

// abandon cancels a run that nobody will be listening to.
func (t *turn) abandon(ctx context.Context, run string) {
	if run == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer cancel()
	if err := t.to.Cancel(ctx, run); err != nil && !hasStatus(err, http.StatusConflict) {
		t.settle()
		t.Warnf("run %s could not be canceled, and may go on: %s", run, err)
	}
}

// settle clears the spinner and ends the answer's line, so that something else can be written.
func (t *turn) settle() {
	t.stop()
	if t.stop = func() {}; t.midLine {
		t.Printf("\n")
		t.broke = true
	}
	t.midLine = false
}

func (t *turn) take(ctx context.Context, e client.Event, result *turnResult) error {
	if t.events {
		t.settle()
		if err := t.JSONLine(e); err != nil {
			return err
		}
	}
	switch e.Type {
	case client.EventText:
		t.say(e.Text)
	case client.EventToolUse:
		t.aside(ui.Cyan("[tool: "+termtext.Line(e.Tool)+"]"), ui.Shorten(string(e.Arguments), 60))
		t.stop = t.Progress("Working")
	case client.EventToolResult:
		if e.Failed {
			t.aside(ui.Red("[failed: "+termtext.Line(e.Tool)+"]"), ui.Shorten(e.Text, 200))
		}
	case client.EventChildStart, client.EventChildProgress, client.EventChildEnd, client.EventBranchSelected:
		t.tellOfChild(e)
	case client.EventReset:
		t.aside(ui.Yellow("[retry]"), "The reply was cut off, and starts again.")
	case client.EventApproval:
		if e.Pending {
			return t.decide(ctx, e)
		}
	case client.EventFile:
		if e.File != nil {
			t.save(ctx, *e.File, result)
		}
	case client.EventResult:
		result.Event = e
	}
	return t.Failure()
}

func (t *turn) say(text string) {
	if t.broke {
		text, t.broke = strings.TrimPrefix(text, "\n"), false
	}
	if t.quiet || t.events || text == "" {
		return
	}
	if !t.midLine {
		t.settle()
	}
	t.Printf("%s", text)
	t.midLine = !strings.HasSuffix(text, "\n")
}

func (t *turn) aside(label ui.Styled, detail string) {
	t.settle()
	t.Notef("%s %s", label, ui.Dim(detail))
}

func (t *turn) tellOfChild(e client.Event) {
	label := "[" + termtext.Line(cmp.Or(e.Agent, fmt.Sprint("branch ", e.Branch))) + "]"
	switch {
	case e.Type == client.EventChildStart:
		t.aside(ui.Cyan(label), termtext.Line(strings.TrimSpace("started "+e.Model)))
	case e.Type == client.EventChildProgress:
		t.aside(ui.Cyan(label), termtext.Line(cmp.Or(e.Reason, ui.Shorten(strings.Join(e.Tools, ", "), 60))))
	case e.Type == client.EventBranchSelected:
		t.aside(ui.Green(label+" wins:"), termtext.Line(e.Reason))
	case e.State == "completed":
		t.aside(ui.Cyan(label), "completed · "+wording.Count(e.Turns, "turn")+" · "+costOf(e.Usage))
	default:
		t.aside(ui.Red(label+" "+termtext.Line(e.State)), ui.Shorten(e.Reason, 200))
	}
	t.stop = t.Progress("Working")
}

func (t *turn) decide(ctx context.Context, e client.Event) (err error) {
	t.settle()
	approved, reason := slices.Contains(t.approve, e.Tool) && e.Reason == "", ""
	switch {
	case approved:
	case t.approveAll:
		approved = true
		t.aside(ui.Yellow("[approved: "+termtext.Line(e.Tool)+"]"), e.Reason)
	case t.Interactive():
		t.Notef("%s %s", ui.Yellow(termtext.Line(e.Tool)+" needs your approval."), "\n  "+termtext.JSON(e.Arguments))
		if e.Reason != "" { // last, or long arguments would push it off the screen
			t.Notef("%s", ui.Yellow(e.Reason))
		}
		if approved, err = t.Ask(ctx, "Run it?"); err != nil {
			return err
		}
	default:
		reason = "nobody was there to approve it"
		t.aside(ui.Yellow("[denied: "+termtext.Line(e.Tool)+"]"), cmp.Or(e.Reason, "It needs approval, and there is no terminal: see --approve."))
	}
	switch err := t.to.Decide(ctx, e.Approval, approved, reason); {
	case hasStatus(err, http.StatusConflict): // someone else was quicker
	case hasStatus(err, http.StatusForbidden):
		t.Warnf("%s. Waiting for someone who has one.", err)
	default:
		return err
	}
	return nil
}

// save goes on after a failure, since the rest of the run is still worth having.
func (t *turn) save(ctx context.Context, file client.Artifact, result *turnResult) {
	if key := file.URL + " " + file.Name; !t.saved[key] { // a reset tells of it again
		path, err := saveNew(t.out, file.Name, func(w io.Writer) error { return t.to.Download(ctx, file, w) })
		if err != nil {
			t.trouble = errors.Join(t.trouble, fmt.Errorf("save %s: %w", file.Name, err))
			return
		}
		t.saved[key], result.Saved = true, append(result.Saved, path)
		t.settle()
		t.Notef("%s", ui.Green("[file: "+path+"]"))
	}
}

// conclude writes the closing line, and returns why the turn is not a success.
func (t *turn) conclude(ctx context.Context, result turnResult) error {
	if len(result.LeftOut) > 0 {
		t.Warnf("these files were too many or too large to keep: %s", strings.Join(result.LeftOut, ", "))
	}
	figures := []string{result.Model, wording.Count(result.Turns, "turn"), costOf(result.Usage), elapsed(time.Duration(result.DurationMS) * time.Millisecond)}
	line := ui.Dim("· " + strings.Join(slices.DeleteFunc(figures, func(s string) bool { return s == "" }), " · "))
	if result.State == "completed" {
		if result.Reason != "" {
			t.Notef("%s", ui.Bold(result.Reason))
		}
		t.Notef("%s %s", ui.Green("✓ Completed"), line)
		return t.trouble
	}
	t.Notef("%s %s", ui.Red("✗ Run "+result.State), line)
	return errors.Join(errors.New(cmp.Or(result.Reason, "the run did not complete")), t.cause(ctx, result), t.trouble)
}

// cause returns what a failed run told only the server's log, if this token may read that.
func (t *turn) cause(ctx context.Context, result turnResult) error {
	lines, _ := items(t.to.ListLogs(ctx, &client.ListLogsOptions{Level: "warn"}))
	for _, line := range slices.Backward(lines) {
		var record struct {
			Run   string `json:"run"`
			Error string `json:"error"`
		}
		if jsonx.Unmarshal(line, &record) == nil && record.Run == result.Run && !strings.Contains(result.Reason, record.Error) {
			return errors.New("The log says: " + record.Error)
		}
	}
	return nil
}
