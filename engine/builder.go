package engine

import (
	"slices"
	"strings"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/tools"
)

// Builder is the agent that edits the agent. Its sessions belong to [access.BuilderName], and the head's
// permissions, limits and memory have no say in them.
type Builder interface {
	// Definition is the builder as it is now. It is not stored, so a run that is recovered gets the present one.
	Definition() (*agent.Definition, error)
	// CheckModel says why it could not answer a new message, if it could not.
	CheckModel() error
	// Tools are all allowed, save where one's Review asks.
	Tools() []*tools.Tool
	// Account says what a run has changed and what it has not, whatever the model said.
	Account(run memory.Run) string
}

func (e *Engine) prepareBuilder() (*Agent, error) {
	definition, err := e.Builder.Definition()
	if err != nil {
		return nil, err
	}
	return (&Agent{Definition: definition, engine: e, builder: e.Builder}).prepare()
}

// builderFor returns the builder if the request is for it, and otherwise nil. It holds nothing that has to be freed.
func (e *Engine) builderFor(request *Request) (*Agent, error) {
	switch {
	case !request.ToBuilder:
		return nil, nil
	case !request.Caller.Can(access.Admin):
		return nil, fault.New(fault.Forbidden, "the builder takes a token with the admin scope, such as ADMIN_TOKEN")
	case slices.ContainsFunc(request.Parts, func(p memory.Part) bool { return p.File != nil }):
		return nil, fault.New(fault.Invalid, "the builder has no workspace for files: put their text in the prompt")
	}
	if err := e.Builder.CheckModel(); err != nil {
		return nil, err
	}
	return e.prepareBuilder()
}

// owner is who a session belongs to that the request starts.
func (r *Request) owner() string {
	if r.ToBuilder {
		return access.BuilderName
	}
	return r.Caller.Name
}

// key is the idempotency key as it is stored. One caller's keys for the agent and the builder do not meet.
func (r *Request) key() string {
	if r.ToBuilder {
		return memory.Key(access.BuilderName+":"+r.Caller.Name, r.Key)
	}
	return memory.Key(r.Caller.Name, r.Key)
}

// head is the revision whose tightening applies to a's runs at once.
func (a *Agent) head() *Agent {
	if a.builder != nil {
		return a
	}
	return a.engine.head.Load()
}

// account adds the builder's, or what a remote agent was waiting for, to the reason with which a run ends.
// closing are the entries before its end.
func (r *Run) account(reason string, run memory.Run, closing []memory.Entry) string {
	if r.Owner != access.BuilderName {
		return reason + stillHeld(run)
	}
	// The usual advice names the agent's settings, which would not help.
	reason = strings.NewReplacer(
		"brain.model", "the builder's model (CAST_BUILDER_MODEL)",
		"raise harness.limits.max_turns", "send another message", "raise harness.limits.timeout", "send another message",
	).Replace(reason)
	run.Entries = slices.Concat(run.Entries, closing)
	return strings.TrimSpace(reason + "\n" + r.engine.Builder.Account(run))
}
