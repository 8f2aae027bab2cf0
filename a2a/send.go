package a2a

import (
	"cmp"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
	"github.com/cast-runtime/cast/memory"
)

// maxEcho is the largest message that goes back to its sender, in the task's history, without being asked for.
const maxEcho = 64 << 10

type sendParams struct {
	Message       *message `json:"message"`
	Configuration struct {
		Blocking          *bool       `json:"blocking"`
		ReturnImmediately bool        `json:"returnImmediately"`
		HistoryLength     *count      `json:"historyLength"`
		PushV0            *pushConfig `json:"pushNotificationConfig"`
		PushV1            *pushConfig `json:"taskPushNotificationConfig"`
	} `json:"configuration"`
	Metadata hints `json:"metadata"`
}

// hints are the members of metadata that Cast acts on. They can be on the request or on its message.
type hints struct {
	SessionID    identifier `json:"sessionId"`
	UserID       identifier `json:"userId"`
	OutputSchema jsonx.Raw  `json:"outputSchema"`
}

// firstGiven returns the first value that is neither missing nor null.
func firstGiven(values ...jsonx.Raw) jsonx.Raw {
	for _, value := range values {
		if len(value) > 0 && value.Kind() != 'n' {
			return value
		}
	}
	return nil
}

// identifier is a string or a number, since many systems number their users.
type identifier string

func (id *identifier) UnmarshalJSON(data []byte) error {
	if jsonx.Raw(data).Kind() == '0' {
		*id = identifier(data)
		return nil
	}
	return jsonx.Unmarshal(data, (*string)(id))
}

func (d *Door) send(c *call) (any, error) {
	var p sendParams
	if err := decode(c.params, &p); err != nil {
		return nil, err
	}
	r, run, err := d.accept(c, &p)
	if err != nil {
		return nil, err
	}
	if wanted := &p.Configuration; wanted.ReturnImmediately || wanted.Blocking != nil && !*wanted.Blocking {
		err = r.Keep()
	} else {
		run, err = r.Wait(c.ctx)
	}
	if err != nil {
		return nil, err
	}
	return c.dialect.wrap(c.dialect.task(run, p.Configuration.HistoryLength)), nil
}

func (d *Door) sendStreaming(c *call) (any, error) {
	var p sendParams
	if err := decode(c.params, &p); err != nil {
		return nil, err
	}
	r, run, err := d.accept(c, &p)
	if err != nil {
		return nil, err
	}
	return newStream(c.dialect, r, run, p.Configuration.HistoryLength)
}

// accept hands a message to the engine. It returns the run, and the snapshot to tell the client first.
func (d *Door) accept(c *call, p *sendParams) (r *engine.Run, from memory.Run, err error) {
	if p.Configuration.HistoryLength == nil && len(c.params) > maxEcho {
		p.Configuration.HistoryLength = new(count(0))
	}
	c.params = nil // or the wait for the answer would keep them in memory
	request, err := c.readRequest(p)
	if err != nil {
		return nil, from, err
	}
	push := cmp.Or(p.Configuration.PushV1, p.Configuration.PushV0)
	if push != nil {
		if err := d.checkPush(c, push, p.Message.TaskID); err != nil {
			return nil, from, err
		}
	}

	if p.Message.TaskID != "" {
		r, from, err = d.followUp(c, p.Message, request.Parts)
	} else if r, err = d.Engine.Submit(c.ctx, request); err == nil {
		// A stream shows a run from its start, however far it has got, so that it always looks the same.
		if from = r.Snapshot(); request.Key == "" {
			from = from.Until(1)
		}
	}
	if err == nil && push != nil {
		err = d.Pusher.add(r, c.dialect, push)
	}
	return r, from, err
}

func (c *call) readRequest(p *sendParams) (engine.Request, error) {
	m := p.Message
	if m == nil || len(m.Parts) == 0 || plainEnum(rolePrefix, m.Role) != "user" {
		return engine.Request{}, invalidParams.because(
			`the parameters need a message such as {"message": {"role": %q, "parts": [{"text": "Hello"}]}}`, c.dialect.enum(rolePrefix, "user"))
	}
	var own hints
	if err := decode(m.Metadata, &own); err != nil {
		return engine.Request{}, invalidParams.because("the message's metadata must be an object, in which sessionId and userId are strings")
	}
	key, err := web.Guard(c.http, web.IdempotencyKey)
	if err != nil {
		return engine.Request{}, err
	}
	parts, err := readParts(m.Parts)
	return engine.Request{
		Caller:       c.caller,
		Session:      cmp.Or(m.ContextID, string(own.SessionID), string(p.Metadata.SessionID)),
		User:         string(cmp.Or(own.UserID, p.Metadata.UserID)),
		Parts:        parts,
		Key:          key,
		MessageID:    m.ID,
		Metadata:     firstGiven(m.Metadata),
		OutputSchema: firstGiven(own.OutputSchema, p.Metadata.OutputSchema),
	}, err
}
