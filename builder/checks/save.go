package checks

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/control"
	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/memory/notes"
)

// Save returns the change that adds a session's completed turns as the scenario of that name. The scenario says
// the same, stubs the tools with what they returned, and expects the same tools to be called. The answers are
// left out: no model repeats one, and they may retell the notes.
func Save(ctx context.Context, e *engine.Engine, caller access.Principal, session, name string) (control.Change, error) {
	if _, err := e.FindSession(ctx, caller, session); err != nil {
		return control.Change{}, err
	}
	runs, err := finished(ctx, e.Journal, session)
	if err != nil {
		return control.Change{}, err
	}
	name = strings.TrimSuffix(name, ".yaml")
	files, err := newDraft(e, name, runs).write(runs)
	return control.Change{Action: "scenario.save", Summary: "Add the scenario " + name, Edit: func(head *agent.Definition) (agent.Tree, error) {
		for _, file := range files.Paths() {
			if _, taken := head.Tree[file]; taken {
				return nil, fault.New(fault.Conflict, "name: %s exists; choose another name, or remove that first", file)
			}
		}
		return head.Tree.WithAll(files)
	}}, err
}

// draft is a scenario that is being made from a session.
type draft struct {
	engine *engine.Engine
	name   string
	files  agent.Tree
	// notes takes out the notes that the session was given, wherever they have been copied to.
	notes *strings.Replacer
}

type (
	savedTurn struct {
		Say     string      `json:"say"`
		Attach  []string    `json:"attach,omitempty"`
		Stubs   []savedStub `json:"stubs,omitempty"`
		Approve []string    `json:"approve,omitempty"`
		Expect  struct {
			Calls []string `json:"calls,omitempty"`
			Asks  []string `json:"asks,omitempty"`
		} `json:"expect,omitzero"`
	}
	savedStub struct {
		Tool   string    `json:"tool"`
		With   jsonx.Raw `json:"with,omitzero"`
		Result *string   `json:"result,omitzero"`
		Error  string    `json:"error,omitempty"`
	}
)

func newDraft(e *engine.Engine, name string, runs []memory.Run) *draft {
	var (
		history []*chat.Message
		pairs   []string
	)
	for _, run := range runs {
		history = run.AppendMessages(history)
	}
	for _, text := range notes.Given(history) {
		pairs = append(pairs, text, "[note]")
	}
	return &draft{engine: e, name: name, files: agent.Tree{}, notes: strings.NewReplacer(pairs...)}
}

func (d *draft) write(runs []memory.Run) (agent.Tree, error) {
	file := agent.ScenarioFolder + d.name + ".yaml"
	if strings.HasPrefix(file, agent.FixtureFolder) {
		return nil, fault.New(fault.Invalid, "name: files under %s are not scenarios; choose another name", agent.FixtureFolder)
	}
	var turns []savedTurn
	for _, run := range runs {
		if run.State() == memory.Completed {
			turns = append(turns, d.turn(run))
		}
	}
	if turns == nil {
		return nil, fault.New(fault.Conflict, "the session has no completed turn to make a scenario of")
	}
	encoded, err := jsonx.Marshal(map[string]any{"turns": turns})
	if err != nil {
		return nil, err
	}
	data, err := agent.ScenarioYAML(encoded)
	d.files[file] = agent.File{Data: data}
	return d.files, err
}

func (d *draft) turn(run memory.Run) savedTurn {
	turn := savedTurn{Say: d.engine.Notes.Scrub(run.Request().Message.Text)}
	if strings.TrimSpace(turn.Say) == "" {
		turn.Say = "See the attached."
	}
	for _, part := range run.Parts() {
		if part.File != nil {
			turn.Attach = append(turn.Attach, d.attach(part.File))
		}
	}
	steps := run.AllSteps()
	for _, step := range steps {
		if step.Ask != nil {
			turn.Expect.Asks = including(turn.Expect.Asks, step.Name)
		}
		if step.Decision != nil && step.Decision.Approved {
			turn.Approve = including(turn.Approve, step.Name)
		}
		if !answered(step) || readsNotes(step) {
			continue
		}
		turn.Expect.Calls = including(turn.Expect.Calls, step.Name)
		if !engine.OwnTool(step.Name) {
			turn.Stubs = withStub(turn.Stubs, d.stub(step, steps))
		}
	}
	return turn
}

// withStub adds a stub ahead of any that names only some of its arguments, which would otherwise take its call.
func withStub(stubs []savedStub, stub savedStub) []savedStub {
	for i, earlier := range stubs {
		if earlier.Tool == stub.Tool && !bytes.Equal(earlier.With, stub.With) && covers(stub.With, earlier.With) {
			return slices.Insert(stubs, i, stub)
		}
	}
	return append(stubs, stub)
}

// stub names a call's arguments only where they tell it from others, since a model seldom repeats them exactly.
func (d *draft) stub(step memory.Step, all []memory.Step) savedStub {
	stub, text := savedStub{Tool: step.Name}, d.clean(notes.Strip(step.Result.Message))
	if step.Result.Message.Failed && strings.TrimSpace(text) != "" {
		stub.Error = text
	} else {
		stub.Result = &text
	}
	key := callKey(step.Name, step.Arguments)
	if slices.ContainsFunc(all, func(other memory.Step) bool {
		return other.Name == step.Name && callKey(other.Name, other.Arguments) != key
	}) {
		with := members(step.Arguments)
		for name, value := range with {
			if text := asText(value); d.clean(text) != text {
				delete(with, name)
			}
		}
		encoded, _ := jsonx.Marshal(with) // it has just been decoded
		stub.With = jsonx.Sorted(encoded)
	}
	return stub
}

// attach adds an upload to the fixtures, each in a folder of its own since two may have one name.
func (d *draft) attach(file *chat.File) string {
	folder := fmt.Sprintf("%s%s/%d/", agent.FixtureFolder, d.name, len(d.files)+1)
	name := folder + path.Base(d.engine.Notes.Scrub(file.Name))
	if agent.CheckPath(name) != nil {
		name = folder + "upload"
	}
	text := string(file.Data)
	if utf8.ValidString(text) {
		text = d.engine.Notes.Scrub(text)
	} else {
		text = d.engine.Secrets.Masker.Mask(text)
	}
	d.files[name] = agent.File{Data: []byte(text)}
	return name
}

// clean hides notes, this server's secrets and whatever has the look of a key.
func (d *draft) clean(text string) string { return d.engine.Notes.Scrub(d.notes.Replace(text)) }

// readsNotes reports whether a call read the file in which the owner's notes are mirrored.
func readsNotes(step memory.Step) bool {
	return strings.HasSuffix(path.Clean(asText(members(step.Arguments)["path"])), notes.File)
}

func including(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
