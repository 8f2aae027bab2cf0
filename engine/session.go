package engine

import (
	"container/list"
	"context"
	"slices"
	"sync"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/memory"
)

// Idle sessions stay in memory up to these limits, so that a turn need not read its history back.
const (
	maxIdleSessions = 512
	maxIdleBytes    = 64 << 20
)

// session is a conversation that is in use, or was lately.
type session struct {
	// id can be read without a lock.
	id string

	// loading is held while the session is read back, and while a turn that other replicas may want is taken.
	// It guards loaded.
	loading sync.Mutex
	loaded  bool

	// history belongs to the run that has started, if one has.
	history []*chat.Message

	// The engine's lock guards the rest. Owner is empty until the first message is accepted.
	memory.Session
	queue []*Run // this replica's unfinished runs by turn, of which only the first may start
	// through is the last turn that history has, and awaiting says that [Engine.awaitOthers] is at work.
	through  int
	awaiting bool
	// absorbed is the run of that turn.
	absorbed string
	holders  int
	idle     *list.Element
	size     int // of history, in bytes, roughly
	// condemned refuses messages while the session is being deleted.
	condemned bool
}

// openSession returns the session with that id, as it is stored. The caller releases it.
func (e *Engine) openSession(ctx context.Context, id string) (*session, error) {
	e.mu.Lock()
	s := e.holdSession(id, false)
	e.mu.Unlock()

	s.loading.Lock()
	defer s.loading.Unlock()
	if _, err := e.load(ctx, s); err != nil {
		e.releaseSession(s)
		return nil, err
	}
	return s, nil
}

// holdSession is openSession without reading anything back. The caller holds e.mu.
func (e *Engine) holdSession(id string, fresh bool) *session {
	s := e.sessions[id]
	if s == nil {
		s = &session{id: id, Session: memory.Session{ID: id}, loaded: fresh}
		e.sessions[id] = s
	}
	if s.holders++; s.idle != nil {
		e.leaveIdle(s)
	}
	return s
}

// load reads what the session lacks: all of it the first time, and then the turns that other replicas have had. It
// returns the id of the first turn that has not ended, if that has kept the history back. The caller holds s.loading.
func (e *Engine) load(ctx context.Context, s *session) (ahead string, _ error) {
	if s.loaded && !e.shared() {
		return "", nil
	}
	e.mu.Lock()
	through := s.through
	e.mu.Unlock()
	stored, runs, err := e.Journal.Since(ctx, s.id, through)
	if err != nil {
		return "", err
	}

	e.mu.Lock()
	if !s.CreatedAt.IsZero() && (!s.CreatedAt.Equal(stored.CreatedAt) || stored.Turns < through) { // deleted by another replica
		if len(s.queue) > 0 {
			e.mu.Unlock()
			return "", errDeleting // a sweep finds that its runs have gone
		}
		s.forget()
		e.mu.Unlock()
		return e.load(ctx, s)
	}
	defer e.mu.Unlock()
	s.Session, s.loaded = stored, true
	for _, run := range runs {
		switch {
		case len(s.queue) > 0 && s.queue[0].started:
			return "", nil
		case run.Turn <= s.through:
		case !run.State().Finished():
			s.through = run.Turn - 1
			return run.ID, nil
		default:
			s.absorb(run, run.Extend(nil))
		}
	}
	return "", nil
}

// absorb adds the messages of the session's next run, which has finished.
func (s *session) absorb(run memory.Run, messages []*chat.Message) {
	if run.Compacts() {
		s.history, s.size = nil, 0
	}
	s.history = append(s.history, messages...)
	s.size += sizeOf(messages)
	s.through, s.absorbed = run.Turn, run.ID
}

// latestRun returns the id of the last run that this replica knows the session to have. The caller holds e.mu.
func (s *session) latestRun() string {
	if len(s.queue) > 0 {
		return s.queue[len(s.queue)-1].ID
	}
	return s.absorbed
}

// forget makes it a session that has had no message.
func (s *session) forget() {
	s.Session, s.history, s.size, s.through, s.absorbed = memory.Session{ID: s.id}, nil, 0, 0, ""
}

func (e *Engine) releaseSession(s *session) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if s.holders--; s.holders > 0 {
		return
	}
	// Most sessions have no second turn. They would push out the long ones, which cost most to read back.
	if s.Turns < 2 || memory.IsDirect(s.id) {
		delete(e.sessions, s.id)
		return
	}
	s.idle = e.idle.PushBack(s)
	e.idleSize += s.size
	for e.idle.Len() > maxIdleSessions || e.idleSize > maxIdleBytes {
		oldest := e.idle.Front().Value.(*session)
		e.leaveIdle(oldest)
		delete(e.sessions, oldest.id)
	}
}

func (e *Engine) leaveIdle(s *session) {
	e.idle.Remove(s.idle)
	e.idleSize -= s.size
	s.idle = nil
}

// enqueue adds r to its session. The caller holds e.mu.
func (e *Engine) enqueue(r *Run) {
	e.runs[r.ID] = r
	s, place := r.session, len(r.session.queue)
	for place > 0 && s.queue[place-1].Turn > r.Turn { // it has come from a replica that these were waiting for
		place--
	}
	s.queue = slices.Insert(s.queue, place, r)
}

// startNext starts a session's first run if its turn has come. The caller holds e.mu.
func (e *Engine) startNext(s *session) {
	switch {
	case len(s.queue) == 0 || s.queue[0].started || s.queue[0].tentative:
	case !e.isBehind(s):
		s.queue[0].started = true
		e.launch(s.queue[0])
	case !s.awaiting:
		s.awaiting = true
		s.holders++
		e.spawn(func() { e.awaitOthers(s) })
	}
}

// dequeue takes out a run that has ended, adds its messages to the history, and starts the next.
func (e *Engine) dequeue(r *Run, run memory.Run) {
	s, finished := r.session, run.State().Finished()
	unsure := !finished && db.Unsure(r.log.Lost())
	var messages []*chat.Message
	if finished {
		messages = run.Extend(nil)
	}
	e.mu.Lock()
	if delete(e.runs, r.ID); unsure && !r.keyed {
		e.refused[r.ID] = true
	}
	if r.started { // else it was canceled before its turn, and has left the queue
		if s.queue = slices.Delete(s.queue, 0, 1); finished {
			s.absorb(run, messages)
		}
	}
	e.startNext(s)
	e.mu.Unlock()
	e.releaseSession(s)
}

// sizeOf counts each message twice, since it also keeps its encoded form.
func sizeOf(messages []*chat.Message) int {
	size := 0
	for _, m := range messages {
		size += 100 + len(m.Text) + len(m.Thinking)
		for _, call := range m.Calls {
			size += len(call.Arguments)
		}
		for _, image := range m.Images {
			size += image.Size
		}
		if m.State != nil {
			size += len(m.State.Data)
		}
	}
	return 2 * size
}
