package events

import (
	"context"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/event"
	"github.com/cast-runtime/cast/memory"
)

// teller turns a run into events, from any position on. Every transport reads a run through one.
type teller struct {
	prefix   string
	run      *engine.Run
	follower *engine.Follower

	told           memory.Run
	text, thinking flow
	// batch is the events that are ready to be sent.
	batch []event.Event
}

// newTeller returns a teller whose batch has all that has happened after the position.
func (d *Door) newTeller(r *engine.Run, from position) (*teller, error) {
	t := &teller{prefix: d.Prefix, run: r}
	if err := t.seek(from); err != nil || t.done() {
		return t, err
	}
	return t, t.addAll(t.follower.Ready())
}

func (t *teller) seek(from position) error {
	switch run := t.run.Snapshot(); {
	case from == position{}:
		return t.begin()
	case from.within(run):
		t.addEntry(run.Until(int(from.entries)))
		t.batch = t.batch[max(0, int64(len(t.batch))-from.untold):]
		t.text.told, t.thinking.told = from.text, from.thinking
		return t.follow()
	default:
		return t.reset()
	}
}

func (t *teller) begin() error {
	t.text, t.thinking = flow{}, flow{}
	t.addEntry(t.run.Snapshot().Until(1))
	return t.follow()
}

func (t *teller) follow() (err error) {
	t.follower, err = t.run.Follow(t.told)
	return err
}

// reset has no id, so a client that is cut off just after it is sent another.
func (t *teller) reset() error {
	t.batch = append(t.batch, event.Event{Type: event.Reset, Run: t.run.ID})
	return t.begin()
}

// done reports whether the batch is the last.
func (t *teller) done() bool { return t.follower.Done() }

// advance waits for the next batch, which is empty after a silence.
func (t *teller) advance(ctx context.Context) error {
	clear(t.batch)
	for t.batch = t.batch[:0]; len(t.batch) == 0; {
		news, err := t.follower.Next(ctx)
		if news == nil {
			return err
		}
		if err := t.addAll(news); err != nil {
			return err
		}
	}
	return nil
}

func (t *teller) addAll(news []engine.Event) error {
	for _, item := range news {
		if !t.add(item) {
			return t.reset()
		}
	}
	return nil
}

// add reports false if the item contradicts what the client was told.
func (t *teller) add(item engine.Event) bool {
	switch {
	case item.Replace:
		return false
	case item.Text != "":
		return t.addPiece(event.Text, &t.text, item.Text)
	case item.Thinking != "":
		return t.addPiece(event.Thinking, &t.thinking, item.Thinking)
	case item.Run.Last().Kind == memory.Replied:
		if t.text.read != t.text.told || t.thinking.read != t.thinking.told {
			return false
		}
		t.text, t.thinking = flow{}, flow{}
	}
	t.addEntry(*item.Run)
	return true
}

func (t *teller) addPiece(kind event.Type, f *flow, piece string) bool {
	fresh, same := f.pass(piece)
	if fresh != "" {
		t.batch = append(t.batch, event.Event{Type: kind, ID: t.id(0), Run: t.run.ID, Text: fresh})
	}
	return same
}

func (t *teller) addEntry(run memory.Run) {
	from := len(t.batch)
	t.told, t.batch = run, t.describe(t.batch, run)
	for i := from; i < len(t.batch); i++ {
		t.batch[i].ID, t.batch[i].Run = t.id(len(t.batch)-1-i), run.ID
	}
}

func (t *teller) id(untold int) string {
	return position{int64(len(t.told.Entries)), t.told.Last().At, int64(untold), t.text.told, t.thinking.told}.String()
}
