package engine

import (
	"cmp"
	"context"
	"io/fs"
	"slices"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/memory/notes"
)

const (
	// A memory of up to this many notes is given whole, since a question need share no word with its answer.
	wholeMemory = 50
	// Of a larger one, a message brings the best matches and the newest.
	bestNotes, newestNotes = 8, 5
	// The notes for a message take at most one part in this many of the room in the window.
	notesShare = 6
)

// memoryOf says whose memory a run has. That follows from its session's owner and the user that the
// message was sent for, and never from who is calling.
func memoryOf(run memory.Run) notes.Scope {
	return notes.ScopeOf(run.Owner, run.Request().Request.User)
}

// remembers reports whether the run has a memory. Turning that off applies at once, as a permission does.
func (r *Run) remembers() bool { return r.agent.Memory.Enabled && r.engine.Definition().Memory.Enabled }

// refusesNotes reports whether the operator has ruled out notes from a person's "remember:". The wildcard does
// not: it restrains the model, and such a message is not the model's doing.
func refusesNotes(def *agent.Definition) bool {
	return !def.Memory.Enabled || def.Config.Harness.Permissions[rememberTool] == agent.Deny
}

// addNotes saves what the message asks to have remembered, and adds the notes that bear on it. They go in
// the message because changing anything earlier would empty the provider's cache. A nil message stands
// for the request's own.
func (r *Run) addNotes(ctx context.Context, run memory.Run, message *chat.Message) (*chat.Message, error) {
	if !r.remembers() {
		return message, nil
	}
	scope, text := memoryOf(run), run.Request().Message.Text
	remark, err := r.saveRequested(ctx, scope, text)
	if err != nil {
		return nil, err
	}
	asked, room := cmp.Or(message, run.Request().Message), r.brainIn(r.agent.toolset.Load()).room()
	relevant, err := r.engine.relevantNotes(ctx, scope, text, min(room/notesShare, room*9/10-tokensOf(asked)))
	if err != nil {
		return nil, err
	}
	if relevant = notes.WithoutKnown(relevant, r.session.history); len(relevant) == 0 && remark == "" {
		return message, nil
	}
	return &chat.Message{Role: chat.User, Text: asked.Text + notes.Block(scope, relevant, remark), Images: asked.Images}, nil
}

// restoreNotes returns a block of the notes that the run needs and a compaction is taking away. Its message
// came without them, since the conversation had them then.
func (r *Run) restoreNotes(ctx context.Context, run memory.Run, old, kept []*chat.Message, tokens int) (string, error) {
	if !r.remembers() || notes.Given(old) == nil {
		return "", nil
	}
	scope := memoryOf(run)
	relevant, err := r.engine.relevantNotes(ctx, scope, run.Request().Message.Text, tokens)
	if relevant = notes.WithoutKnown(relevant, kept); len(relevant) == 0 {
		return "", err
	}
	return notes.Block(scope, relevant, ""), err
}

// saveRequested acts on "remember: …", and returns what the model should know of that. Saving a note
// twice keeps one, so a crash before the run's next entry does no harm.
func (r *Run) saveRequested(ctx context.Context, scope notes.Scope, message string) (remark string, err error) {
	text, asked := notes.Requested(message)
	if !asked {
		return "", nil
	}
	const refused = "What the message asks to remember was not saved, so say that: "
	if refusesNotes(r.agent.Definition) || refusesNotes(r.engine.Definition()) {
		return refused + "the agent's permissions deny it.", nil
	}
	saved, err := r.engine.Notes.Add(ctx, notes.InRun, notes.Note{Scope: scope, Text: text, Source: notes.FromPerson})
	if fault.Is(err, fault.Invalid) {
		return refused + err.Error() + ".", nil
	}
	return "What the message asks to remember is already saved, as note " + saved.ID + ".", err
}

// scrubRequested keeps a key that someone asks to have remembered out of the journal, as it is out of the note.
func (e *Engine) scrubRequested(text string) string {
	if _, asked := notes.Requested(text); asked {
		return e.Notes.Scrub(text)
	}
	return text
}

// relevantNotes returns the notes that may bear on a text, the likeliest first, in at most that many tokens.
func (e *Engine) relevantNotes(ctx context.Context, scope notes.Scope, text string, tokens int) ([]notes.Note, error) {
	newest, more, err := e.Notes.List(ctx, scope.Sees(), "", wholeMemory)
	if err != nil || more == "" && len(notesWithin(newest, tokens)) == len(newest) {
		return newest, err
	}
	best, err := e.Notes.Search(ctx, scope.Sees(), text, bestNotes)
	for _, n := range newest[:min(len(newest), newestNotes)] {
		if !slices.ContainsFunc(best, func(b notes.Note) bool { return b.ID == n.ID }) {
			best = append(best, n)
		}
	}
	return notesWithin(best, tokens), err
}

// notesWithin returns those of the notes that fit in a block and in that many tokens.
func notesWithin(all []notes.Note, tokens int) (fitting []notes.Note) {
	for _, n := range notes.Fitting(all) {
		if size := framing + textTokens(n.ID) + textTokens(n.Category) + textTokens(n.Text); size <= tokens {
			fitting, tokens = append(fitting, n), tokens-size
		}
	}
	return fitting
}

// providedFile serves the files that a run can read beside its workspace: the skills', and to the owner notes.md.
func (r *Run) providedFile(ctx context.Context, name string) ([]byte, error) {
	if name != notes.File {
		return r.agent.skillFile(ctx, name)
	}
	if !r.remembers() || memoryOf(r.Snapshot()) != notes.Owner() {
		return nil, fs.ErrNotExist
	}
	data, err := r.engine.Notes.Markdown(ctx)
	if err != nil {
		return nil, fault.Of(err)
	}
	return data, nil
}
