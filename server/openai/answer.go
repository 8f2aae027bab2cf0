package openai

import (
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v5"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
	"github.com/cast-runtime/cast/memory"
)

// answer is what a run does from one point on, until it ends or waits for an approval.
type answer struct {
	run    *engine.Run
	from   memory.Run
	recent *recent

	model              string
	streams, withUsage bool
}

func (a *answer) completion(object string, choices ...choice) *completion {
	return &completion{ID: "chatcmpl-" + a.run.ID, Object: object, Created: a.from.Request().Time().Unix(), Model: a.model, Choices: choices}
}

func (a *answer) send(c *echo.Context) error {
	run, err := a.run.Wait(c.Request().Context())
	if err != nil {
		return err
	}
	a.recent.note(run)
	closing, finish, err := a.end(run)
	if err != nil {
		return err
	}
	text := strings.TrimPrefix(run.Answer(), a.from.Answer())
	if a.from.Answer() != "" {
		text = strings.TrimPrefix(text, memory.ReplyGap)
	}
	var thinking []string
	for _, entry := range run.Entries[len(a.from.Entries):] {
		if entry.Kind == memory.Replied {
			thinking = append(thinking, entry.Message.Thinking)
		}
	}
	whole := a.completion("chat.completion", choice{
		Message: &said{Role: "assistant", Content: new(join(text, closing)), Reasoning: join(thinking...)}, FinishReason: &finish,
	})
	whole.Usage = a.usage(run)
	return web.WriteJSON(c.Response(), http.StatusOK, jsonType, whole)
}

// end returns the last words and the finish reason for a run that has settled.
func (a *answer) end(run memory.Run) (closing, finish string, _ error) {
	switch reason := run.Last().Reason; run.State() {
	case memory.Failed:
		return "", "", outcome(http.StatusBadGateway, "run_failed", reason)
	case memory.Canceled:
		return "", "", outcome(http.StatusConflict, "run_canceled", reason)
	case memory.InputRequired:
		if run.Structured() { // a notice would be taken for the JSON
			return "", "", outcome(http.StatusConflict, "approval_required",
				"a call waits for approval: decide it at /admin/approvals, and read the answer at /runs/"+run.ID+"/events")
		}
		return notice(run), "stop", nil
	}
	switch run.Last().Reason {
	case engine.CutAtLimit:
		return "", "length", nil
	case engine.CutByFilter:
		return "", "content_filter", nil
	}
	return "", "stop", nil
}

func (a *answer) usage(run memory.Run) *usage {
	run.Entries = run.Entries[len(a.from.Entries):]
	spent := run.Usage()
	if spent.Unpriced {
		spent.Cost = 0 // a part must not pass for the whole
	}
	u := &usage{PromptTokens: spent.InputTokens, CompletionTokens: spent.OutputTokens, TotalTokens: spent.InputTokens + spent.OutputTokens, Cost: spent.Cost}
	u.Prompt.CachedTokens, u.Completion.ReasoningTokens = spent.CacheReadTokens, spent.ReasoningTokens
	return u
}

// chunks is an answer that is being streamed.
type chunks struct {
	*answer
	out *web.EventStream
	// seen is the run as far as it has been told, and spoken says that some text has been.
	seen   memory.Run
	spoken bool
}

func (d *Door) stream(c *echo.Context, a *answer) error {
	follower, err := a.run.Follow(a.from)
	if err != nil {
		return err
	}
	s := &chunks{answer: a, out: web.NewEventStream(c.Response()), seen: a.from}
	s.say(said{Role: "assistant", Content: new("")}, nil)
	for err == nil && !s.settled() {
		if s.out.Flush() != nil {
			return nil
		}
		var news []engine.Event
		if news, err = follower.Next(c.Request().Context()); err == nil {
			err = s.tell(news)
		}
	}
	if err == nil {
		err = s.finish()
	}
	if err != nil {
		s.add(d.refusalOf(c.Request(), err).body())
	}
	s.out.End()
	return nil
}

// settled passes over a wait that has been decided since.
func (s *chunks) settled() bool {
	return s.seen.State().Settled() && len(s.seen.Entries) == len(s.run.Snapshot().Entries)
}

func (s *chunks) tell(news []engine.Event) error {
	// An empty chunk is the keep-alive, since after a comment go-openai can no longer read an error.
	if !slices.ContainsFunc(news, func(item engine.Event) bool { return item.Run == nil }) {
		s.say(said{}, nil)
	}
	for _, item := range news {
		switch {
		case item.Replace:
			return outcome(http.StatusBadGateway, "answer_restarted",
				"the model's reply broke off and began again in other words, which this stream cannot show: read it at /runs/"+s.run.ID+"/events")
		case item.Run != nil:
			s.seen = *item.Run
		case item.Thinking != "":
			s.say(said{Reasoning: item.Thinking}, nil)
		default:
			if !s.spoken && s.from.Answer() != "" {
				item.Text = strings.TrimPrefix(item.Text, memory.ReplyGap)
			}
			s.say(said{Content: &item.Text}, nil)
			s.spoken = true
		}
	}
	return nil
}

func (s *chunks) finish() error {
	s.recent.note(s.seen)
	closing, finish, err := s.end(s.seen)
	if err != nil {
		return err
	}
	if closing != "" {
		if s.spoken {
			closing = memory.ReplyGap + closing
		}
		s.say(said{Content: &closing}, nil)
	}
	s.say(said{}, &finish)
	if s.withUsage {
		last := s.completion("chat.completion.chunk")
		last.Usage = s.usage(s.seen)
		s.add(last)
	}
	s.out.Add([]byte("[DONE]"))
	return nil
}

func (s *chunks) say(delta said, finish *string) {
	s.add(s.completion("chat.completion.chunk", choice{Delta: &delta, FinishReason: finish}))
}

func (s *chunks) add(value any) {
	data, _ := jsonx.Marshal(value) // the wire types hold only strings and finite numbers
	s.out.Add(data)
}
