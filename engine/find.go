package engine

import (
	"cmp"
	"context"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/memory"
)

// Find returns a run that the caller may see. Another's run is reported as if there were none.
func (e *Engine) Find(ctx context.Context, caller access.Principal, id string) (*Run, error) {
	return e.findVisible(ctx, caller, id, e.Journal.Run)
}

// FindOutline is Find for a door that only names the run's files, or wants one of them from [memory.Journal.FileData].
func (e *Engine) FindOutline(ctx context.Context, caller access.Principal, id string) (*Run, error) {
	return e.findVisible(ctx, caller, id, e.Journal.Outline)
}

// runReader reads a run back from the journal.
type runReader func(ctx context.Context, id string) (memory.Run, bool, error)

func (e *Engine) findVisible(ctx context.Context, caller access.Principal, id string, read runReader) (*Run, error) {
	r, found, err := e.findBy(ctx, id, read)
	if err == nil && (!found || !caller.Sees(r.Owner)) {
		return nil, fault.New(fault.NotFound, "there is no task %q", id)
	}
	return r, err
}

// FindOwn returns a run that the caller may also act on.
func (e *Engine) FindOwn(ctx context.Context, caller access.Principal, id string) (*Run, error) {
	r, err := e.Find(ctx, caller, id)
	if err == nil && !caller.Controls(r.Owner) {
		return nil, fault.New(fault.Forbidden, "task %s belongs to another token", id)
	}
	return r, err
}

// findToDecide returns a run whose approvals the caller may answer.
func (e *Engine) findToDecide(ctx context.Context, caller access.Principal, id string) (*Run, error) {
	if r, found, err := e.find(ctx, id); err != nil || found && caller.Decides(r.Owner) {
		return r, err
	}
	return e.FindOwn(ctx, caller, id)
}

func (e *Engine) find(ctx context.Context, id string) (*Run, bool, error) {
	return e.findBy(ctx, id, e.Journal.Run)
}

func (e *Engine) findBy(ctx context.Context, id string, read runReader) (*Run, bool, error) {
	if r := e.held(id); r != nil {
		var err error
		if r.mayHaveDecisions() {
			err = r.takeDecisions(ctx)
		}
		if !r.log.Moved() {
			return r, true, err
		}
	}
	run, found, err := read(ctx, id)
	if !found || err != nil {
		return nil, false, err
	}
	return e.view(run), true, nil
}

// held returns a run that this engine has, or nil.
func (e *Engine) held(id string) *Run {
	e.mu.Lock()
	defer e.mu.Unlock()
	return cmp.Or(e.runs[id], e.children[id])
}

// view is the handle on a run that has finished, or that another replica has.
func (e *Engine) view(run memory.Run) *Run {
	return &Run{Header: run.Header, engine: e, log: e.Journal.Visit(run), away: e.shared() && !run.State().Finished()}
}

// SessionRuns returns the runs of a session that the caller may see, in order and without their files' bytes.
// Unless last is 0, it reads only that many, from the end.
func (e *Engine) SessionRuns(ctx context.Context, caller access.Principal, session string, last int) ([]*Run, error) {
	if _, err := e.FindSession(ctx, caller, session); err != nil {
		return nil, err
	}
	stored, err := e.Journal.LastRuns(ctx, session, last)
	runs := make([]*Run, len(stored))
	e.mu.Lock()
	defer e.mu.Unlock()
	for i, run := range stored {
		if runs[i] = e.runs[run.ID]; runs[i] == nil {
			runs[i] = e.view(run)
		}
	}
	return runs, err
}

// Visible narrows a filter to the runs that the caller may see.
func Visible(caller access.Principal, filter memory.Filter) memory.Filter {
	if !caller.Can(access.Read) {
		filter.Owner = caller.Name
	}
	return filter
}
