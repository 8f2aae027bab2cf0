package engine

import (
	"context"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/memory"
)

// heartbeat is how often a follower of a silent run gets an empty batch, for its door's keep-alive.
const heartbeat = 10 * time.Second

// Event is one thing that a follower has not seen yet: an entry, or more of a reply.
type Event struct {
	// Run is set when the event is an entry, and is the run as it stood with that entry last. A reply's
	// text has all been sent before its entry is.
	Run *memory.Run

	Text, Thinking string
	// Replace says that Text is the whole answer so far, and takes the place of what was sent before.
	// That happens when a failed attempt is followed by one with other words.
	Replace bool
	// Data is the answer of a structured run, which comes once and whole. Text is then the same JSON.
	Data jsonx.Raw
}

// Follower reads a run's events at its own speed. It is only a position in the run, so one that
// stalls or is dropped costs the run nothing.
type Follower struct {
	run  *Run
	seen int // entries
	// text and thinking are what has been sent of the reply after those entries.
	text, thinking string
	spoken         bool // whether an earlier reply had text
	done           bool
	silence        *time.Timer
}

// Follow returns a follower that starts after the entries of from, which is a snapshot of r or its
// beginning. It returns once the run is on disk, so that its id can be sent.
func (r *Run) Follow(from memory.Run) (*Follower, error) {
	return &Follower{run: r, seen: len(from.Entries), spoken: from.Answer() != "", done: from.State().Finished()}, r.Keep()
}

// Done reports whether the run's end has been delivered.
func (f *Follower) Done() bool { return f.done }

// Ready returns the events that there are already, if any.
func (f *Follower) Ready() []Event {
	r := f.run
	r.mu.Lock()
	defer r.mu.Unlock()
	return f.collect(r.log.Run(), r.text.String(), r.thinking.String())
}

// Next waits for events. After a silence it returns none, so that the door can show that it is alive.
func (f *Follower) Next(ctx context.Context) ([]Event, error) {
	if f.silence == nil {
		f.silence = time.NewTimer(heartbeat)
	} else {
		f.silence.Reset(heartbeat)
	}
	for r := f.run; ; {
		r.mu.Lock()
		if events := f.collect(r.log.Run(), r.text.String(), r.thinking.String()); events != nil {
			r.mu.Unlock()
			return events, nil
		}
		trouble, grew, moved := r.trouble, r.grew.next(), r.moved.next()
		r.mu.Unlock()
		if r.keepFresh(); trouble != nil {
			return nil, trouble
		}

		select {
		case <-grew:
		case <-moved:
		case <-f.silence.C:
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (f *Follower) collect(run memory.Run, text, thinking string) (events []Event) {
	for ; f.seen < len(run.Entries); f.seen++ {
		before, until := run.Until(f.seen), run.Until(f.seen+1)
		switch entry := until.Last(); entry.Kind {
		case memory.Replied:
			events = f.catchUp(events, before, entry.Message.Text, entry.Message.Thinking, true)
			f.spoken = f.spoken || f.text != ""
			f.text, f.thinking = "", ""
		case memory.Checked:
			if entry.Data != nil {
				events = append(events, Event{Text: string(entry.Data), Data: entry.Data})
			}
		case memory.Ended:
			f.done = true
		}
		events = append(events, Event{Run: &until})
	}
	if f.done {
		return events
	}
	return f.catchUp(events, run, text, thinking, false)
}

// catchUp adds the part of a reply that has not been sent. After a retry the reply starts again from
// nothing, and is held back for as long as it repeats what was sent.
func (f *Follower) catchUp(events []Event, before memory.Run, text, thinking string, whole bool) []Event {
	if more, extends := strings.CutPrefix(thinking, f.thinking); extends && more != "" {
		events = append(events, Event{Thinking: more})
		f.thinking = thinking
	}
	if before.Structured() {
		return events
	}
	gap := ""
	if f.spoken && text != "" {
		gap = memory.ReplyGap
	}
	more, extends := strings.CutPrefix(text, f.text)
	switch {
	case extends && more == "", !extends && !whole && strings.HasPrefix(f.text, text):
		return events
	case !extends:
		events = append(events, Event{Text: before.Answer() + gap + text, Replace: true})
	case f.text == "":
		events = append(events, Event{Text: gap + more})
	default:
		events = append(events, Event{Text: more})
	}
	f.text = text
	return events
}

// AwaitEnd waits through any approvals until the run has ended. It is no error if ctx ends first.
func (r *Run) AwaitEnd(ctx context.Context) error {
	follower, err := r.Follow(r.Snapshot())
	for err == nil && !follower.Done() {
		_, err = follower.Next(ctx)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}
