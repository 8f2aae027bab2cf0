package openai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/memory"
)

// history is a request's messages, sorted into what is new and what came before.
type history struct {
	// instructions are the system messages. They are no part of what a conversation is known by, since
	// front ends put the time of day in them.
	instructions string
	past, fresh  []*message
	// asked is the fingerprint of the past without its last answer, and whole that of everything.
	asked, whole string
}

func readHistory(user string, messages []message) (*history, error) {
	var instructions []string
	said := make([]*message, 0, len(messages))
	for i := range messages {
		switch m := &messages[i]; m.Role {
		case "system", "developer":
			instructions = append(instructions, m.Content.text)
		case "assistant":
			if len(said) == 0 { // providers refuse a history that starts so
				instructions = append(instructions, "You greeted the user with: "+m.Content.text)
			} else if m.Content.text != "" || m.ToolCalls != nil {
				said = append(said, m)
			}
		case "user", "tool":
			said = append(said, m)
		default:
			return nil, fault.New(fault.Invalid, "messages[%d].role must be system, developer, user, assistant or tool", i)
		}
	}
	said = joinAnswers(said)
	split := lastOtherThanUser(said) + 1
	if split == len(said) {
		return nil, fault.New(fault.Invalid, "messages must end with one whose role is user")
	}

	h := &history{instructions: join(instructions...), past: said[:split], fresh: said[split:]}
	f := newFingerprint(user)
	for i, m := range said {
		if i == split-1 {
			h.asked = f.String()
		}
		f.add(m)
	}
	h.whole = f.String()
	return h, nil
}

// lastOtherThanUser returns -1 if all the messages are the user's.
func lastOtherThanUser(said []*message) int {
	at := len(said) - 1
	for at >= 0 && said[at].Role == "user" {
		at--
	}
	return at
}

// joinAnswers makes one message of an answer and those that continue it. It reuses the list.
func joinAnswers(said []*message) []*message {
	joined := said[:0]
	for i := 0; i < len(said); i++ {
		var texts []string
		for next := continuation(said, i); next > 0; i, next = next, continuation(said, next) {
			before, _, _ := cutNotice(said[i].Content.text)
			texts = append(texts, before)
		}
		m := said[i]
		if texts != nil {
			m = new(*m)
			m.Content.text = join(append(texts, m.Content.text)...)
			m.seal()
		}
		joined = append(joined, m)
	}
	return joined
}

// continuation returns the place of the answer that continues said[at], or 0. That is one straight after it, or
// one after an approval, whose notice and the word that answered it were never the model's to see.
func continuation(said []*message, at int) int {
	if said[at].Role != "assistant" || said[at].ToolCalls != nil {
		return 0
	}
	next := at + 1
	for next < len(said) && said[next].Role == "user" {
		next++
	}
	if next == len(said) || said[next].Role != "assistant" {
		return 0
	}
	if _, _, noticed := cutNotice(said[at].Content.text); next == at+1 || noticed && wordOf(said[next-1]) != "" {
		return next
	}
	return 0
}

// join makes paragraphs of the texts that are not empty.
func join(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), memory.ReplyGap)
}

func (h *history) last() *message { return h.fresh[len(h.fresh)-1] }

// answer is the last thing that was said before the new message.
func (h *history) answer() string {
	if len(h.past) == 0 {
		return ""
	}
	return h.past[len(h.past)-1].Content.text
}

func (h *history) earlier() *engine.Earlier {
	if len(h.past) == 0 {
		return nil
	}
	return &engine.Earlier{Asked: h.asked, Answer: h.answer(), Lines: h.lines}
}

// parts is the new message. A client may send it as several.
func (h *history) parts() (parts []memory.Part, _ error) {
	for _, m := range h.fresh {
		if m.Content.text != "" {
			parts = append(parts, memory.Part{Text: m.Content.text})
		}
		for _, attachment := range m.Content.attachments {
			p, err := attachment.read()
			if err != nil {
				return nil, err
			}
			parts = append(parts, p)
		}
	}
	return parts, nil
}

func (h *history) lines() (lines []memory.Line, _ error) {
	for _, m := range h.past {
		line := memory.Line{Role: chat.Role(m.Role), Text: m.Content.text, CallID: m.ToolCallID}
		for _, call := range m.ToolCalls {
			line.Calls = append(line.Calls, memory.Call{ID: call.ID, Name: call.Function.Name, Arguments: jsonx.Raw(cmp.Or(call.Function.Arguments, "{}"))})
		}
		for _, attachment := range m.Content.attachments {
			switch p, err := attachment.read(); {
			case err != nil:
				return nil, err
			case p.Link != nil:
				line.Text = join(line.Text, "Linked file: "+p.Link.URL)
			default:
				line.Images = append(line.Images, memory.Image{Name: p.File.Name, MediaType: p.File.MediaType, Data: p.File.Data})
			}
		}
		if line.Role != chat.User || strings.TrimSpace(line.Text) != "" || line.Images != nil {
			lines = append(lines, line)
		}
	}
	return lines, nil
}
