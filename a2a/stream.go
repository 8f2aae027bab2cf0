package a2a

import (
	"github.com/labstack/echo/v5"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
	"github.com/cast-runtime/cast/memory"
)

// stream is the result of an operation that answers with events: a task, and then its updates.
type stream struct {
	dialect  dialect
	follower *engine.Follower
	first    *task

	run memory.Run // as far as it has been told
	// spoken says that the answer artifact exists, so that further text is appended to it.
	spoken bool
	// outlastsWait keeps the stream open while the task waits for the approvals that it began with.
	outlastsWait bool
	over         bool
}

// framing is how a transport wraps the values that it sends.
type framing interface {
	result(value any) any
	failure(*refusal) any
}

func newStream(d dialect, r *engine.Run, from memory.Run, historyLength *count) (*stream, error) {
	follower, err := r.Follow(from)
	return &stream{dialect: d, follower: follower, first: d.task(from, historyLength), run: from, spoken: from.Answer() != ""}, err
}

func (d *Door) serveStream(c *echo.Context, s *stream, frame framing) {
	events := web.NewEventStream(c.Response())
	emit := func(value any) { addEvent(events, frame.result(s.dialect.wrap(value))) }
	emit(s.first)
	if state := s.run.State(); state.Settled() && !s.outlastsWait {
		s.tellStatus(emit, s.run)
	}
	s.tell(s.follower.Ready(), emit) // the model has often begun while the task was being stored
	for s.first = nil; !s.over; {
		if events.Flush() != nil {
			return
		}
		batch, err := s.follower.Next(c.Request().Context())
		if s.tell(batch, emit); err != nil {
			addEvent(events, frame.failure(d.refusalOf(c.Request(), err)))
			s.over = true
		}
	}
	events.End()
}

func addEvent(events *web.EventStream, value any) {
	data, _ := jsonx.Marshal(value) // the wire types hold only strings and JSON that has been parsed
	events.Add(data)
}

// tell is apart from the wait for a batch, so that its frame is not on the stack of every open stream.
func (s *stream) tell(batch []engine.Event, emit func(any)) {
	for i, event := range batch {
		switch {
		case s.over:
		case event.Text != "" || event.Replace:
			emit(s.artifactUpdate(s.dialect.answer(event.Text, event.Data), s.spoken && !event.Replace, false))
			s.spoken = true
		case event.Run == nil:
		case event.Run.Last().Kind == memory.Asked && i+1 < len(batch) && asks(batch[i+1]):
			// The calls of one reply are asked for together, in one status.
		default:
			s.tellEntry(emit, *event.Run)
		}
	}
}

func asks(event engine.Event) bool { return event.Run != nil && event.Run.Last().Kind == memory.Asked }

func (s *stream) tellEntry(emit func(any), run memory.Run) {
	state := run.State()
	if state == s.run.State() {
		return
	}
	if state.Finished() {
		if s.spoken {
			emit(s.artifactUpdate(s.dialect.answer("", nil), true, true))
		}
		for _, file := range s.dialect.files(run) {
			emit(s.artifactUpdate(file, false, true))
		}
	}
	s.tellStatus(emit, run)
}

func (s *stream) tellStatus(emit func(any), run memory.Run) {
	s.run, s.over = run, run.State().Settled()
	update := &statusUpdate{Kind: s.dialect.kind("status-update"), TaskID: run.ID, ContextID: run.Session, Status: s.dialect.status(run)}
	if s.dialect == v0 {
		update.Final = new(s.over)
	}
	emit(update)
}

func (s *stream) artifactUpdate(a artifact, appends, last bool) *artifactUpdate {
	return &artifactUpdate{
		Kind: s.dialect.kind("artifact-update"), TaskID: s.run.ID, ContextID: s.run.Session,
		Artifact: a, Append: appends, LastChunk: last,
	}
}
