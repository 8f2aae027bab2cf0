package engine

import (
	"context"
	"strings"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/memory/notes"
	"github.com/cast-runtime/cast/tools"
)

const (
	rememberTool = "remember"
	// recalledNotes is the most that one call of recall returns.
	recalledNotes = 20
)

// memoryTools returns remember, recall and forget, unless memory is off.
func (a *Agent) memoryTools() []*tools.Tool {
	if !a.Memory.Enabled {
		return nil
	}
	e := a.engine
	recall := memoryTool("recall", "Search your long-term notes. No query lists the newest.", e.recall)
	recall.Repeatable = true
	return []*tools.Tool{
		memoryTool(rememberTool, "Save one lasting fact for later conversations.", e.remember),
		recall,
		memoryTool("forget", "Delete a note that is wrong or unwanted.", e.forget),
	}
}

// memoryTool makes a tool that works on the memory of the run which calls it.
func memoryTool[A any](name, description string, do func(context.Context, notes.Scope, A) (string, error)) *tools.Tool {
	return tools.New(name, description, func(ctx context.Context, _ *tools.Scope, arguments A) (tools.Result, error) {
		text, err := do(ctx, memoryOf(runOf(ctx).Snapshot()), arguments)
		if err != nil {
			return tools.Result{}, fault.Of(err)
		}
		return tools.Result{Text: text}, nil
	})
}

type rememberArguments struct {
	Text string `json:"text"`
}

func (e *Engine) remember(ctx context.Context, scope notes.Scope, a rememberArguments) (string, error) {
	saved, err := e.Notes.Add(ctx, notes.InRun, notes.Note{Scope: scope, Text: a.Text, Source: notes.FromAgent})
	return "Saved." + notes.Block(scope, []notes.Note{saved}, ""), err
}

type recallArguments struct {
	Query string `json:"query,omitzero"`
}

func (e *Engine) recall(ctx context.Context, scope notes.Scope, a recallArguments) (_ string, err error) {
	var found []notes.Note
	if strings.TrimSpace(a.Query) == "" {
		found, _, err = e.Notes.List(ctx, scope.Sees(), "", recalledNotes)
	} else {
		found, err = e.Notes.Search(ctx, scope.Sees(), a.Query, recalledNotes)
	}
	if len(found) == 0 {
		return "No notes found.", err
	}
	return "Found:" + notes.Block(scope, found, ""), err
}

type forgetArguments struct {
	ID string `json:"id"`
}

func (e *Engine) forget(ctx context.Context, scope notes.Scope, a forgetArguments) (string, error) {
	err := e.Notes.Remove(ctx, notes.InRun, scope.Holds(), strings.Trim(a.ID, "[] "))
	if fault.Is(err, fault.NotFound) {
		err = fault.New(fault.NotFound, "%v: recall gives the ids, and only the owner can forget a shared note", err)
	}
	return "Forgotten.", err
}
