package telemetry

import (
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/wording"
)

// Collectors refuse a large batch whole, so a span carries only so much content.
const (
	maxText    = 8 << 10
	maxHistory = 32 << 10
)

// message and part are the conventions' JSON for gen_ai.input.messages and gen_ai.output.messages.
type message struct {
	Role   chat.Role `json:"role"`
	Parts  []part    `json:"parts"`
	Finish string    `json:"finish_reason,omitempty"`
}

type part struct {
	Type      string `json:"type"`
	Content   string `json:"content,omitempty"`
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments any    `json:"arguments,omitzero"`
	Response  string `json:"response,omitempty"`
}

// encodeMessages keeps as many of the latest messages as fit, and at least one.
func encodeMessages(finish string, history ...*chat.Message) string {
	if finish == "tool_calls" {
		finish = "tool_call"
	}
	encoded := make([]jsonx.Raw, len(history))
	first, size := len(history), 0
	for first > 0 && size < maxHistory {
		first--
		m := history[first]
		encoded[first], _ = jsonx.Marshal(message{m.Role, parts(m), finish}) // arguments are valid JSON
		size += len(encoded[first])
	}
	all, _ := jsonx.Marshal(encoded[first:])
	return string(all)
}

func parts(m *chat.Message) []part {
	if m.Role == chat.Tool {
		return []part{{Type: "tool_call_response", ID: m.CallID, Response: clip(m.Text)}}
	}
	var all []part
	if m.Thinking != "" {
		all = append(all, part{Type: "reasoning", Content: clip(m.Thinking)})
	}
	if m.Text != "" {
		all = append(all, part{Type: "text", Content: clip(m.Text)})
	}
	for _, call := range m.Calls {
		var arguments any = call.Arguments
		if len(call.Arguments) > maxText {
			arguments = clip(string(call.Arguments))
		}
		all = append(all, part{Type: "tool_call", ID: call.ID, Name: call.Name, Arguments: arguments})
	}
	return all
}

func clip(text string) string { return validText(wording.Clip(text, maxText)) }
