package admin

import (
	"context"
	"time"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/jsonx"
)

func (d *Door) registerApprovals(a *api) {
	route(a, access.Approve, "GET /admin/approvals", "listApprovals", "List the calls that wait for approval, the oldest first",
		d.listApprovals, orScope(access.Read))
	route(a, access.Approve, "POST /admin/approvals/{id}", "decideApproval", "Approve or deny a call", d.decideApproval)
}

type approval struct {
	ID        string    `json:"id"`
	Tool      string    `json:"tool"`
	Arguments jsonx.Raw `json:"arguments"`
	Reason    string    `json:"reason,omitzero" doc:"Why the call waits, unless it is because its permission is ask."`
	Run       string    `json:"run"`
	Agent     string    `json:"agent,omitzero" doc:"The sub-agent that made the call, if the run itself did not."`
	Branch    int       `json:"branch,omitzero" doc:"The branch that made the call, if one did."`
	Session   string    `json:"session"`
	Owner     string    `json:"owner"`
	AskedAt   time.Time `json:"asked_at"`
	ExpiresAt time.Time `json:"expires_at" doc:"When it is denied."`
}

func (d *Door) listApprovals(ctx context.Context, _ *nothing) (*answer[page[approval]], error) {
	var items []approval
	waiting, err := d.Engine.Approvals(ctx, access.From(ctx))
	if err != nil {
		return nil, err
	}
	for _, a := range waiting {
		items = append(items, approval{
			ID: a.ID, Tool: a.Call.Name, Arguments: a.Call.Arguments, Reason: a.Reason,
			Run: a.Run.ID, Session: a.Run.Session, Owner: a.Run.Owner, Agent: a.Child.Agent, Branch: a.Child.Branch,
			AskedAt: a.AskedAt, ExpiresAt: a.AskedAt.Add(d.Engine.ApprovalWait),
		})
	}
	return list(items, "", nil)
}

type decision struct {
	Approved bool   `json:"approved"`
	Reason   string `json:"reason,omitzero" maxLength:"10000" doc:"Goes in the audit log and, with a denial, to the model."`
}

type decided struct {
	ID       string `json:"id"`
	Approved bool   `json:"approved"`
	Run      string `json:"run"`
}

func (d *Door) decideApproval(ctx context.Context, in *struct {
	ID   string `path:"id"`
	Body decision
},
) (*answer[decided], error) {
	run, err := d.Engine.Decide(ctx, engine.Decision{
		Caller: access.From(ctx), Approvals: []string{in.ID}, Approved: in.Body.Approved, Reason: in.Body.Reason,
	})
	if err != nil {
		return nil, err
	}
	return reply(decided{in.ID, in.Body.Approved, run.ID}, nil)
}
