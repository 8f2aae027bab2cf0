package checks

import (
	"context"
	"slices"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/verdict"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/memory/notes"
	"github.com/cast-runtime/cast/tools"
)

const (
	// RecentSessions is how many sessions a replay takes when it is not told.
	RecentSessions = 10
	// replayedTurns is how many of a session's latest turns are replayed, which bounds what a long one costs.
	replayedTurns = 10
)

// sessions returns the ids of the sessions to replay.
func (p Plan) sessions(ctx context.Context, journal *memory.Journal) (ids []string, _ error) {
	for _, id := range p.Sessions {
		if _, found, err := journal.Session(ctx, id); err != nil {
			return nil, err
		} else if !found {
			return nil, fault.New(fault.Invalid, "sessions: there is no session %.256q", id)
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	if p.Recent == 0 {
		return ids, nil
	}
	recent, _, err := journal.Sessions(ctx, memory.SessionFilter{}, "", p.Recent)
	for _, session := range recent {
		if session.Turns > 0 && !slices.Contains(ids, session.ID) {
			ids = append(ids, session.ID)
		}
	}
	return ids, err
}

// finished returns a session's runs that have ended.
func finished(ctx context.Context, journal *memory.Journal, session string) ([]memory.Run, error) {
	runs, err := journal.SessionRuns(ctx, session, true)
	return slices.DeleteFunc(runs, func(run memory.Run) bool { return !run.State().Finished() }), err
}

// replay gives each turn the conversation as it really stood. The user's next message answered what was said
// then, and one early difference would otherwise make all later turns differ.
func (c *checker) replay(ctx context.Context, trial *engine.Trial, session string) (verdict.Session, error) {
	result := verdict.Session{ID: session}
	runs, err := finished(ctx, c.engine.Journal, session)
	if err != nil {
		return result, err
	}
	var history []*chat.Message
	for i, run := range runs {
		before := history
		history = run.Extend(history)
		if i < len(runs)-replayedTurns || run.State() == memory.Canceled {
			continue
		}
		family, err := withDescendants(ctx, c.engine.Journal, run)
		if err != nil {
			return result, err
		}
		turn, err := replayTurn(ctx, trial, before, family)
		if err != nil {
			return result, err
		}
		turn.LostNotes = len(notes.Given(history)) > 0
		result.Turns = append(result.Turns, turn)
		result.Before.Add(turn.Before.Usage)
		result.After.Add(turn.After.Usage)
		for _, what := range turn.Changed {
			if !slices.Contains(result.Changed, what) {
				result.Changed = append(result.Changed, what)
			}
		}
	}
	return result, nil
}

// withDescendants returns a run, and then all its sub-agents and branches.
func withDescendants(ctx context.Context, journal *memory.Journal, run memory.Run) ([]memory.Run, error) {
	family := []memory.Run{run}
	for i := 0; i < len(family); i++ {
		for _, link := range family[i].Children() {
			if child, found, err := journal.Run(ctx, link.Run); err != nil {
				return nil, err
			} else if found {
				family = append(family, child)
			}
		}
	}
	return family, nil
}

func replayTurn(ctx context.Context, trial *engine.Trial, history []*chat.Message, family []memory.Run) (verdict.Replayed, error) {
	run := family[0]
	turn := verdict.Replayed{Run: run.ID, Turn: run.Turn, Say: run.Request().Message.Text}
	turn.Before = describeRuns(family, func(memory.Step) verdict.Outcome { return verdict.Ran })
	trial.Rewind(history)
	sent, script := run.Request().Request, newRecording(family)
	said, err := trial.Say(ctx, engine.Request{
		Parts: run.Parts(), User: sent.User, Limits: sent.Limits, OutputSchema: sent.OutputSchema, Instructions: sent.Instructions,
	}, script)
	switch {
	case fault.Is(err, fault.Invalid): // an imported message need not be one that a client could send
		turn.After = verdict.Turn{State: string(memory.Failed), Reason: fault.Of(err).Message}
	case err != nil:
		return turn, err
	default:
		turn.After = script.observe(said)
	}
	turn.Changed = differences(&turn.Before, &turn.After)
	return turn, nil
}

// recording is the world as the journals of one turn's runs have it.
type recording struct {
	witness
	results map[string]*stub
	denied  map[string]bool
}

func newRecording(family []memory.Run) *recording {
	r := &recording{results: map[string]*stub{}, denied: map[string]bool{}}
	for _, run := range family {
		r.add(run)
	}
	return r
}

func (r *recording) add(run memory.Run) {
	for _, step := range run.AllSteps() {
		key := callKey(step.Name, step.Arguments)
		if step.Decision != nil && !step.Decision.Approved {
			r.denied[key] = true
		}
		if !answered(step) {
			continue
		}
		if r.results[key] == nil {
			r.results[key] = &stub{}
		}
		message := step.Result.Message
		r.results[key].results = append(r.results[key].results, &tools.Result{Text: withoutNotes(step), Images: message.Images, Failed: message.Failed})
	}
}

// withoutNotes is the text of a call's result, less anything that it read from long-term memory.
func withoutNotes(step memory.Step) string {
	if readsNotes(step) {
		return ""
	}
	return notes.Strip(step.Result.Message)
}

// Approves says what was said then. A call that nobody denied is approved, since nothing comes of that.
func (r *recording) Approves(call chat.Call) bool {
	return !r.denied[callKey(call.Name, call.Arguments)]
}

// Serve lets nothing run but what is being tried: the revision's skills, and its sub-agents, whose own calls
// come here too.
func (r *recording) Serve(tool *tools.Tool, arguments jsonx.Raw) *tools.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	if tool.Origin == tools.FromSubAgent || tool.Origin == tools.FromBuiltin && engine.Inert(tool.Name) {
		r.saw(tool.Name, arguments, verdict.Ran)
		return nil
	}
	if recorded := r.results[callKey(tool.Name, arguments)]; recorded != nil {
		r.saw(tool.Name, arguments, verdict.Served)
		return recorded.next()
	}
	r.saw(tool.Name, arguments, verdict.Held)
	return notRun(tool.Name)
}

// differences names what is not the same in two tries at a turn. The order of calls does not count.
func differences(before, after *verdict.Turn) (changed []string) {
	differ := func(key func(verdict.Call) (string, bool)) bool {
		return !slices.Equal(sortedKeys(before.Calls, key), sortedKeys(after.Calls, key))
	}
	otherTools := differ(func(c verdict.Call) (string, bool) { return c.Tool, true })
	for _, aspect := range []struct {
		name    string
		changed bool
	}{
		{"state", before.State != after.State},
		{"tools", otherTools},
		{"arguments", !otherTools && differ(func(c verdict.Call) (string, bool) { return callKey(c.Tool, c.Arguments), true })},
		{"approvals", differ(func(c verdict.Call) (string, bool) { return c.Tool, c.Asked })},
		{"denials", differ(func(c verdict.Call) (string, bool) { return c.Tool, c.Outcome == verdict.Denied })},
		{"answer", before.Answer != after.Answer},
	} {
		if aspect.changed {
			changed = append(changed, aspect.name)
		}
	}
	return changed
}

func sortedKeys(calls []verdict.Call, key func(verdict.Call) (string, bool)) (keys []string) {
	for _, call := range calls {
		if key, counts := key(call); counts {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
