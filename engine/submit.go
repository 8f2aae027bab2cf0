package engine

import (
	"cmp"
	"context"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/ids"
	"github.com/cast-runtime/cast/memory"
)

// maxRaces is how often a message may lose its turn or its key to one that another replica has taken.
const maxRaces = 100

// Submit starts a run, or queues it behind the others of its session. The run belongs to the server:
// ctx lends it a trace, and cannot stop it.
func (e *Engine) Submit(ctx context.Context, request Request) (*Run, error) {
	if err := request.check(); err != nil {
		return nil, err
	}
	if e.Refuse != nil && !request.ToBuilder {
		if err := e.Refuse(); err != nil {
			return nil, err
		}
	}
	for range maxRaces {
		if r, err := e.submitOnce(ctx, request); !e.lostRace(err) {
			return r, err
		}
	}
	return nil, fault.New(fault.Busy, "the conversation is getting too many messages at once: send this one again in a moment")
}

func (e *Engine) submitOnce(ctx context.Context, request Request) (*Run, error) {
	if request.Key == "" {
		return e.place(ctx, &request)
	}

	turn := &e.keys[crc32.ChecksumIEEE([]byte(request.Key))%uint32(len(e.keys))]
	turn.Lock()
	defer turn.Unlock()
	id, found, err := e.Journal.RunByKey(ctx, request.key())
	if err != nil {
		return nil, err
	}
	if found {
		return e.Find(ctx, request.Caller, id)
	}
	r, err := e.place(ctx, &request)
	if err != nil {
		return nil, err
	}
	return r, r.Keep()
}

func (e *Engine) submit(ctx context.Context, request *Request) (*Run, error) {
	if err := e.head.Load().checkBranching(request); err != nil {
		return nil, err
	}
	builder, err := e.builderFor(request)
	if err != nil {
		return nil, err
	}
	entry := e.requestEntry(request)
	entry.Request.Limits, entry.Request.Thread = request.Limits, request.Thread
	r, err := e.takeTurn(ctx, request, builder, entry)
	if err != nil {
		return nil, err
	}

	e.mu.Lock()
	r.tentative = false
	e.startNext(r.session)
	var ahead *Run
	if !r.started && len(r.session.queue) > 0 {
		ahead = r.session.queue[0]
	}
	e.mu.Unlock()

	if ahead != nil {
		// Its client must not wait for a turn to learn that it was lost, nor may a lost one deny an approval.
		if err := r.Keep(); err != nil {
			return nil, err
		}
		ahead.giveWay()
	}
	return r, nil
}

// takeTurn queues a tentative run. If another replica could want the same turn or key, the database decides
// between them, so the run is stored before it may start.
func (e *Engine) takeTurn(ctx context.Context, request *Request, builder *Agent, entry *memory.Entry) (*Run, error) {
	id, fresh := request.Session, request.Session == ""
	if request.direct != nil {
		id = memory.DirectPrefix + ids.New()
	} else if fresh {
		id = ids.New()
	}
	instructions := e.Secrets.Masker.Mask(request.Instructions)
	e.mu.Lock()
	s := e.holdSession(id, fresh)
	e.mu.Unlock()

	s.loading.Lock()
	defer s.loading.Unlock()
	var err error
	if !fresh {
		_, err = e.load(ctx, s)
	}
	e.mu.Lock()
	if err = cmp.Or(err, e.admit(s, request)); err != nil {
		e.mu.Unlock()
		e.releaseSession(s)
		return nil, err
	}
	r := e.newTurn(ctx, s, request, builder, entry, instructions)
	e.mu.Unlock()

	if e.shared() && (!fresh || r.keyed) {
		return r, r.Keep()
	}
	return r, nil
}

// newTurn adds a run to a session that has admitted it: the builder's, or the head's if that is nil. The caller holds e.mu.
func (e *Engine) newTurn(ctx context.Context, s *session, request *Request, builder *Agent, entry *memory.Entry, instructions string) *Run {
	if s.Owner == "" {
		s.Owner, s.User = request.owner(), request.User
	}
	entry.Request.User = cmp.Or(request.User, s.User)
	if instructions != "" && (len(s.queue) > 0 || s.through < s.Turns || !s.follows(instructions)) {
		entry.Request.Instructions = instructions // and not stored again with each turn
	}
	s.Turns++
	a := builder
	if a == nil {
		a = e.head.Load().hold()
	}
	entry.Request.Structured = request.direct == nil && (request.OutputSchema != nil || a.OutputSchema != nil)
	s.Reflect = request.direct == nil && a.Memory.Reflect
	header := memory.Header{ID: ids.New(), Session: s.ID, Turn: s.Turns, Owner: s.Owner, Revision: a.Revision}
	r := e.newRun(ctx, s, a, e.Journal.Start(&s.Session, header, request.key(), entry))
	if s.CreatedAt.IsZero() {
		s.CreatedAt = entry.Time()
	}
	r.tentative, r.keyed = true, request.Key != ""
	e.enqueue(r)
	return r
}

// admit says why a message cannot be taken. The caller holds e.mu.
func (e *Engine) admit(s *session, request *Request) error {
	switch {
	case request.afterRun != "" && request.afterRun != s.latestRun():
		return errMovedOn
	case s.Owner != "" && !request.Caller.Controls(s.Owner):
		return fault.New(fault.NotFound, "this token has no conversation %q, and cannot start one with that id: use another, or none", s.ID)
	case s.Owner == access.BuilderName && !request.ToBuilder:
		return fault.New(fault.Conflict, "conversation %q is with the builder: go on with it at /admin/builder/query", s.ID)
	case s.Owner != "" && s.Owner != access.BuilderName && request.ToBuilder:
		return fault.New(fault.Conflict, "conversation %q is with the agent, not the builder: use another id, or none", s.ID)
	case s.condemned || s.Closed && e.shared():
		return errDeleting
	case len(s.queue) > 0 && s.queue[0].onHold():
		return errOnHold
	case e.draining:
		e.Telemetry.Rejected("draining")
		return fault.New(fault.Unavailable, "the server is shutting down: send the message again in a moment")
	case len(e.runs)-e.parked >= e.MaxRuns:
		e.Telemetry.Rejected("busy")
		return fault.New(fault.Busy, "the agent already has %d runs going (CAST_MAX_RUNS): send the message again in a moment", e.MaxRuns)
	case request.after > 0 && s.Turns != request.after:
		return errMovedOn
	}
	return nil
}

// requestEntry turns a request into the journal's first entry, with the text that the model is to read.
func (e *Engine) requestEntry(request *Request) *memory.Entry {
	masker := e.Secrets.Masker
	parts := slices.Clone(request.Parts)
	var texts []string
	for i := range parts {
		switch part := &parts[i]; {
		case part.Data != nil:
			part.Data = masker.MaskJSON(part.Data)
			texts = append(texts, string(part.Data))
		case part.Link != nil:
			part.Link.URL = masker.Mask(part.Link.URL)
			texts = append(texts, "Linked file: "+strings.TrimSpace(part.Link.Name+" "+part.Link.URL))
		case part.File == nil:
			part.Text = e.scrubRequested(masker.Mask(part.Text))
			texts = append(texts, part.Text)
		}
	}
	if len(parts) == 1 && parts[0].Text != "" {
		parts = nil
	}
	return &memory.Entry{
		Kind:    memory.Requested,
		Message: &chat.Message{Role: chat.User, Text: strings.Join(texts, "\n\n")},
		Request: &memory.Request{
			MessageID: request.MessageID, Parts: parts, Direct: request.direct,
			Metadata: masker.MaskJSON(request.Metadata), OutputSchema: masker.MaskJSON(request.OutputSchema),
		},
	}
}
