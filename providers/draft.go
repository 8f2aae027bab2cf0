package providers

import (
	"strings"

	"github.com/cast-runtime/cast/internal/chat"
)

// The values of [Reply.Finish].
const (
	finishStop     = "stop"
	finishCalls    = "tool_calls"
	finishLength   = "length"
	finishFiltered = "content_filter"
)

// draft is a reply while it arrives, in any format.
type draft struct {
	call *call
	// tools are those on offer.
	tools []chat.ToolSpec

	text, thinking strings.Builder
	tags           thinkTags
	calls          []*draftCall
	layout         layout
	id, finish     string
	usage          chat.Usage
	// priced says that the usage has the provider's own figure for the cost.
	priced bool
	// kept is about how many bytes it holds besides [draft.size]: reasoning state, and the calls' ids and names.
	kept int
}

func (d *draft) say(text string) {
	if text != "" {
		d.text.WriteString(text)
		d.call.shown = true
		d.call.emit(Delta{Text: text})
	}
}

func (d *draft) think(text string) {
	if text != "" {
		d.thinking.WriteString(text)
		d.call.shown = true
		d.call.emit(Delta{Thinking: text})
	}
}

// end notes the provider's reason for stopping, or fails if that is a failure.
func (d *draft) end(reason string, event []byte) error {
	if failed(reason) {
		return complain(event)
	}
	switch strings.ToLower(reason) {
	case "", "null":
	case "length", "max_tokens", "max_output_tokens", "model_length":
		d.finish = finishLength
	case "content_filter", "refusal", "safety", "recitation", "prohibited_content", "sensitive":
		d.finish = finishFiltered
	default:
		d.finish = finishStop
	}
	return nil
}

func failed(reason string) bool {
	return reason != "" && containsAny(strings.ToLower(reason),
		[]string{"error", "abort", "insufficient_system_resource", "malformed_function_call", "context_window_exceeded"})
}

// size is the number of bytes that the model wrote.
func (d *draft) size() int {
	size := d.text.Len() + d.thinking.Len()
	for _, c := range d.calls {
		size += len(c.arguments)
	}
	return size
}

// message finishes the draft. Its calls decide whether it asks for tools, whatever reason was given.
func (d *draft) message() *chat.Message {
	d.tags.flush(d)
	cut := d.finish == finishLength || d.finish == finishFiltered
	m := &chat.Message{Role: chat.Assistant, Calls: d.finishCalls(cut), Text: d.text.String(), Thinking: d.thinking.String()}
	switch {
	case cut:
	case len(m.Calls) > 0:
		d.finish = finishCalls
	default:
		d.finish = finishStop
	}
	return m
}
