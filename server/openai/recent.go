package openai

import (
	"hash/crc32"
	"sync/atomic"

	"github.com/cast-runtime/cast/memory"
)

// recent remembers where the latest answers were given, so that the next turn need not ask the database. One
// that it forgets, or that has moved on since, costs only that query.
type recent [1024]atomic.Pointer[ending]

type ending struct {
	key string
	run memory.Header
}

func (r *recent) slot(key string) *atomic.Pointer[ending] {
	return &r[crc32.ChecksumIEEE([]byte(key))%uint32(len(r))]
}

func (r *recent) note(run memory.Run) {
	if run.State() == memory.Completed {
		key := memory.ThreadKey(run.Owner, run.Request().Request.Thread, run.Answer())
		r.slot(key).Store(&ending{key, run.Header})
	}
}

// find returns the zero header for a conversation that it does not know.
func (r *recent) find(owner, asked, answer string) memory.Header {
	key := memory.ThreadKey(owner, asked, answer)
	if e := r.slot(key).Load(); e != nil && e.key == key {
		return e.run
	}
	return memory.Header{}
}
