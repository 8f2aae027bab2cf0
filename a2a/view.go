package a2a

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/termtext"
	"github.com/cast-runtime/cast/memory"
)

// answerID names the artifact that holds the agent's text.
const answerID = "answer"

// task shows a run. historyLength, if given, keeps only that many of the latest messages.
func (d dialect) task(run memory.Run, historyLength *count) *task {
	t := &task{Kind: d.kind("task"), ID: run.ID, ContextID: run.Session, Status: d.status(run)}
	answer := run.Answer()
	if answer != "" {
		t.Artifacts = append(t.Artifacts, d.answer(answer, run.Data()))
	}
	t.Artifacts = append(t.Artifacts, d.files(run)...)

	keep := 2
	if historyLength != nil {
		keep = int(*historyLength)
	}
	answered := answer != "" && run.State().Finished()
	if keep > 1 || keep == 1 && !answered {
		request := run.Request().Request
		asked := d.message(run, "user", cmp.Or(request.MessageID, run.ID+"-request"), run.Parts()...)
		asked.Metadata = request.Metadata
		t.History = append(t.History, asked)
	}
	if keep > 0 && answered {
		t.History = append(t.History, d.message(run, "agent", run.ID+"-answer", memory.Part{Text: answer}))
	}
	return t
}

// answer has a structured answer as data, and then as text for the clients that read nothing else.
func (d dialect) answer(text string, data jsonx.Raw) artifact {
	if data == nil {
		return artifact{ID: answerID, Name: answerID, Parts: d.parts(memory.Part{Text: text})}
	}
	if d == v0 && data.Kind() != '{' { // 0.x allows only an object
		data = jsonx.Raw(`{"value":` + string(data) + "}")
	}
	return artifact{ID: answerID, Name: answerID, Parts: d.parts(memory.Part{Data: data}, memory.Part{Text: text})}
}

// files are the artifacts for what a finished run made or changed.
func (d dialect) files(run memory.Run) (artifacts []artifact) {
	for i, f := range run.Last().Files {
		artifacts = append(artifacts, artifact{ID: "file-" + strconv.Itoa(i+1), Name: f.Name, Parts: d.parts(memory.Part{File: &f})})
	}
	return artifacts
}

func (d dialect) message(run memory.Run, role, id string, parts ...memory.Part) message {
	return message{
		Kind: d.kind("message"), ID: id, ContextID: run.Session, TaskID: run.ID,
		Role: d.enum(rolePrefix, role), Parts: d.parts(parts...),
	}
}

func (d dialect) status(run memory.Run) status {
	state := run.State()
	s := status{State: d.state(state), Timestamp: run.Last().Time().Format("2006-01-02T15:04:05.000000Z")}
	var parts []memory.Part
	if state == memory.InputRequired {
		parts = question(run.Approvals())
	} else if state.Finished() {
		parts = remarks(run.Last())
	}
	if parts != nil {
		s.Message = new(d.message(run, "agent", run.ID+"-status-"+strconv.Itoa(len(run.Entries)), parts...))
	}
	return s
}

func remarks(end *memory.Entry) (parts []memory.Part) {
	if end.Reason != "" {
		parts = append(parts, memory.Part{Text: end.Reason})
	}
	if end.LeftOut != nil {
		parts = append(parts, memory.Part{Text: "Left out of the artifacts:\n" + strings.Join(end.LeftOut, "\n")})
	}
	return parts
}

// question shows the calls that wait, once for a person and once for a program.
func question(approvals []memory.Approval) []memory.Part {
	type pending struct {
		ID        string    `json:"id"`
		Tool      string    `json:"tool"`
		Arguments jsonx.Raw `json:"arguments"`
		Reason    string    `json:"reason,omitzero"`
		Agent     string    `json:"agent,omitzero"`
		Branch    int       `json:"branch,omitzero"`
	}
	var (
		text strings.Builder
		all  []pending
	)
	for _, a := range approvals {
		all = append(all, pending{a.ID, a.Call.Name, a.Call.Arguments, a.Reason, a.Child.Agent, a.Child.Branch})
		fmt.Fprintf(&text, "Approval needed: %s %s\n", a.Call.Name, termtext.JSON(a.Call.Arguments))
		if a.Reason != "" {
			fmt.Fprintf(&text, "(%s)\n", termtext.Line(a.Reason))
		}
	}
	text.WriteString(`Send "approve" or "deny" to this task, or use /admin/approvals. Approving takes the approve scope.`)
	data, _ := jsonx.Marshal(map[string][]pending{"approvals": all}) // the arguments are valid JSON
	return []memory.Part{{Text: text.String()}, {Data: data}}
}
