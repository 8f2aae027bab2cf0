package engine

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/memory"
)

const (
	maxIDLength = 256
	maxParts    = 1000
)

// Request is a message for the agent.
type Request struct {
	Caller access.Principal
	// ToBuilder sends the message to the [Builder]. A session is either its or the agent's.
	ToBuilder bool
	// Session is the conversation to go on with. An id that is not in use starts one, as does none.
	Session string
	Parts   []memory.Part
	// User names the person that the caller speaks for. It defaults to the session's.
	User string
	// Key makes the request safe to repeat: the same caller and key get the same run.
	Key string
	// Limits narrow the agent for this run.
	Limits memory.Limits
	// OutputSchema is a JSON Schema that the answer must match, in place of brain.output_schema.
	OutputSchema jsonx.Raw
	// Instructions are the client's for the whole conversation. They rank below the agent's own.
	Instructions string
	// A client that resends the history gives that as Earlier, in place of Session. Thread is its
	// fingerprint with this message, by which the next one will find the session.
	Earlier *Earlier
	Thread  string
	// after, if set, is the turn that the session must have got to, and afterRun the run that must have had it.
	after    int
	afterRun string
	// direct makes it a call through the gateway: see [Engine.Call].
	direct *memory.Direct
	// MessageID and Metadata are the client's own, and are only given back.
	MessageID string
	Metadata  jsonx.Raw
}

func (r *Request) check() error {
	for _, id := range [...]struct{ name, value string }{
		{"the conversation id", r.Session}, {"the user id", r.User},
		{"the idempotency key", r.Key}, {"the message id", r.MessageID},
	} {
		if err := checkLabel(id.name, id.value); err != nil {
			return err
		}
	}
	if memory.IsDirect(r.Session) {
		return fault.New(fault.Invalid, "ids that start with %s are kept for the gateway's calls: give the conversation another", memory.DirectPrefix)
	}
	if rails := r.Limits.Composite; rails.MaxSandboxes < 0 || rails.MaxTotalSpawns < 0 {
		return fault.New(fault.Invalid, "the limits under composite cannot be negative")
	}
	if r.Limits.MaxTurns < 0 || r.Limits.Timeout < 0 {
		return fault.New(fault.Invalid, "a limit on turns or time must be above zero")
	}
	if len(r.Parts) > maxParts {
		return fault.New(fault.Invalid, "a message can have at most %d parts", maxParts)
	}
	if !slices.ContainsFunc(r.Parts, func(p memory.Part) bool {
		return strings.TrimSpace(p.Text) != "" || p.Data != nil || p.File != nil || p.Link != nil
	}) {
		return fault.New(fault.Invalid, "the message is empty: give it some text, data or a file")
	}
	return checkOutputSchema(r.OutputSchema)
}

func checkLabel(what, value string) error {
	if len(value) > maxIDLength || !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
		return fault.New(fault.Invalid, "%s must be text of at most %d bytes, with no control characters", what, maxIDLength)
	}
	return nil
}
