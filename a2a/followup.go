package a2a

import (
	"strings"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/memory"
)

// followUp takes a message to an existing task as the answer to the approvals that it waits for.
func (d *Door) followUp(c *call, m *message, parts []memory.Part) (*engine.Run, memory.Run, error) {
	// The answer shows the task, so an approver who may not see it has to use /admin/approvals.
	r, err := d.Engine.Find(c.ctx, c.caller, m.TaskID)
	if err != nil {
		return nil, memory.Run{}, err
	}
	run, key := r.Snapshot(), c.http.Header.Get("Idempotency-Key")
	switch {
	case m.ContextID != "" && m.ContextID != run.Session:
		return nil, run, invalidParams.because("task %s is not in context %q", run.ID, m.ContextID)
	case run.DecidedUnder(c.caller.Name, key): // by now the task may wait for other calls, which the sender has not seen
		return r, run, nil
	case run.State() != memory.InputRequired:
		return nil, run, unsupportedOperation.because(
			"task %s is %s and takes no message: leave taskId out, and keep the contextId, to go on with the conversation", run.ID, run.State())
	}

	decision, err := readDecision(c.caller, parts)
	if err != nil {
		return nil, run, err
	}
	if decision.Key = key; decision.Approvals == nil {
		for _, approval := range run.Approvals() {
			decision.Approvals = append(decision.Approvals, approval.ID)
		}
	} else if memory.ApprovalRun(decision.Approvals[0]) != run.ID {
		return nil, run, invalidParams.because("approval %q is not one of task %s", decision.Approvals[0], run.ID)
	}
	if r, err = d.Engine.Decide(c.ctx, decision); err != nil {
		return nil, run, err
	}
	return r, r.Snapshot().Until(len(run.Entries) + len(decision.Approvals)), nil
}

// readDecision understands {"approved": true, "id": …} and a few plain words. Any other text is a
// denial, which the model is given as the reason.
func readDecision(caller access.Principal, parts []memory.Part) (engine.Decision, error) {
	decision := engine.Decision{Caller: caller}
	var texts []string
	for _, p := range parts {
		if p.Data == nil {
			texts = append(texts, p.Text)
			continue
		}
		var data struct {
			Approved *bool  `json:"approved"`
			ID       string `json:"id"`
			Reason   string `json:"reason"`
		}
		if jsonx.Unmarshal(p.Data, &data) != nil || data.Approved == nil {
			return decision, invalidParams.because(`a task that waits for approval takes the data {"approved": true} or {"approved": false}`)
		}
		if decision.Approved, decision.Reason = *data.Approved, data.Reason; data.ID != "" {
			decision.Approvals = []string{data.ID}
		}
		return decision, nil
	}
	switch text := strings.Join(texts, "\n"); strings.ToLower(strings.Trim(text, " \t\r\n.!")) {
	case "approve", "approved", "yes":
		decision.Approved = true
	case "deny", "denied", "no":
	default:
		decision.Reason = text
	}
	return decision, nil
}
