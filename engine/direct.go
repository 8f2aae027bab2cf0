package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/tools"
	"github.com/cast-runtime/cast/tools/mcp"
)

// Call starts a run that has no model, and makes one call. The permissions, approvals, journal and recovery
// are thus the model's own. key, if given, makes it safe to repeat, as in a [Request].
func (e *Engine) Call(ctx context.Context, caller access.Principal, action string, arguments jsonx.Raw, key string) (*Run, error) {
	if arguments = arguments.Clone(); arguments == nil || string(arguments) == "null" {
		arguments = jsonx.Raw("{}")
	}
	if arguments.Compact() != nil || arguments.Kind() != '{' {
		return nil, fault.New(fault.Invalid, "arguments: must be a JSON object")
	}
	arguments = e.Secrets.Masker.MaskJSON(arguments)
	r, err := withHead(ctx, e, func(a *Agent, set *toolset) (*Run, error) {
		tool, err := a.findAction(set, action)
		if err != nil {
			return nil, err
		}
		// Checked now as well, so that nobody is asked to approve a call that cannot run.
		if err := tool.Check(arguments); err != nil && a.entry(tool) != agent.Deny {
			return nil, fault.New(fault.Invalid, "%s", e.Secrets.Masker.Mask(err.Error()))
		}
		return e.Submit(ctx, Request{
			Caller: caller, Key: key, Parts: []memory.Part{{Text: "Call " + action}},
			direct: &memory.Direct{Action: action, Arguments: arguments},
		})
	})
	if err != nil {
		return nil, err
	}
	if made := r.Snapshot().Direct(); made == nil || made.Action != action || !slices.Equal(jsonx.Sorted(made.Arguments), jsonx.Sorted(arguments)) {
		return nil, fault.New(fault.Conflict, "the idempotency key was used for another request: give each call its own")
	}
	return r, nil
}

func (a *Agent) findAction(set *toolset, id string) (*tools.Tool, error) {
	if tool := set.byAction[id]; tool != nil {
		return tool, nil
	}
	for _, server := range a.serverSet().Status() {
		if server.State != mcp.Ready && strings.HasPrefix(id, "mcp:"+server.Name+":") {
			return nil, fault.New(fault.Unavailable, "the MCP server %s is not running: %s", server.Name, cmp.Or(server.Error, "it is still starting"))
		}
	}
	return nil, fault.New(fault.NotFound, "there is no action %.200q: list or search the actions, whose ids are mcp:SERVER:TOOL", id)
}

func (r *Run) direct() bool { return r.Snapshot().Direct() != nil }

// callDirectly is [Run.advance] for a direct run.
func (r *Run) callDirectly(ctx context.Context) (asks []memory.Entry, err error) {
	for asks == nil && err == nil {
		switch run := r.Snapshot(); {
		case run.Steps() != nil && !slices.ContainsFunc(run.Steps(), unanswered):
			return nil, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case run.Count(memory.Began) == 0:
			r.note(memory.Entry{Kind: memory.Began})
		case run.Steps() == nil:
			err = r.stateCall(ctx, run.Direct())
		default:
			asks, err = r.callTools(ctx, run, run.Steps())
		}
	}
	return asks, err
}

// stateCall writes the reply with which a model would have made the call.
func (r *Run) stateCall(ctx context.Context, direct *memory.Direct) error {
	set, err := r.agent.tools(ctx)
	if err != nil {
		return err
	}
	tool := set.byAction[direct.Action]
	if tool == nil {
		return failure("the action %s is no longer there, so it was not called", direct.Action)
	}
	call := chat.Call{ID: "call", Name: tool.Name, Arguments: direct.Arguments}
	r.note(memory.Entry{Kind: memory.Replied, Message: &chat.Message{Role: chat.Assistant, Calls: []chat.Call{call}}})
	return nil
}

// dataOf is what the journal keeps of a result's JSON. A model has no use for it.
func (r *Run) dataOf(result tools.Result) jsonx.Raw {
	if !r.direct() {
		return nil
	}
	return r.engine.Secrets.Masker.MaskJSON(result.Data)
}

// CallResult is where a call through the gateway stands.
type CallResult struct {
	Run      string         `json:"run"`
	Action   string         `json:"action"`
	State    string         `json:"state" enum:"working,input-required,completed,failed,denied" doc:"It has failed if the tool says so, or gave no answer."`
	Approval string         `json:"approval,omitzero" doc:"The id to decide on, while the call waits."`
	Text     string         `json:"text" doc:"What a model would be told."`
	Data     jsonx.Raw      `json:"data,omitzero" doc:"The tool's structured content."`
	Images   []memory.Image `json:"images,omitzero"`
}

// CallResult returns what has come of a direct run so far.
func (r *Run) CallResult() (CallResult, error) {
	run := r.Snapshot()
	if run.Direct() == nil {
		return CallResult{}, fault.New(fault.NotFound, "run %s is no call through the gateway", r.ID)
	}
	result := CallResult{Run: r.ID, Action: run.Direct().Action, State: string(memory.Working)}
	switch steps := run.Steps(); {
	case run.State() == memory.InputRequired:
		result.State, result.Approval = string(memory.InputRequired), run.Approvals()[0].ID
	case !run.State().Finished():
	case steps == nil:
		result.State, result.Text = string(memory.Failed), run.Last().Reason
	default:
		returned := steps[0].Result
		result.State, result.Text, result.Data = stateOf(returned), returned.Message.Text, returned.Data
		for _, image := range returned.Message.Images {
			result.Images = append(result.Images, memory.Image{MediaType: image.MediaType, Data: image.Data})
		}
	}
	return result, nil
}

func stateOf(returned *memory.Entry) string {
	switch {
	case returned.Reason == memory.CallDenied:
		return memory.CallDenied
	case returned.Message.Failed:
		return string(memory.Failed)
	}
	return string(memory.Completed)
}
