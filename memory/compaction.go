package memory

import (
	"slices"

	"github.com/cast-runtime/cast/internal/chat"
)

// Extend returns the conversation as the model is to see it after the run, given that before it. It is
// [Run.AppendMessages], except that a compaction takes the place of everything earlier.
func (r Run) Extend(history []*chat.Message) []*chat.Message {
	for i := len(r.Entries) - 1; i > 0; i-- {
		if e := &r.Entries[i]; e.Kind == Compacted {
			return r.appendFrom(i, slices.Clone(e.History))
		}
	}
	return r.AppendMessages(history)
}

// Compacts reports whether the run has replaced the conversation that came before it.
func (r Run) Compacts() bool { return r.Count(Compacted) > 0 }

// SinceReply is the part of the run after its latest reply.
func (r Run) SinceReply() Run { return Run{r.Header, r.Entries[r.lastReply()+1:]} }
