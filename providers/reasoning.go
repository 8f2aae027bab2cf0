package providers

import (
	"strings"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// thinkTags separates the reasoning that some servers leave at the start of the text, in <think> tags.
type thinkTags struct {
	stage int
	// held may turn out to be the start of a tag.
	held string
}

const (
	beforeTags = iota
	inTags
	afterTags
	inText
)

func (t *thinkTags) write(d *draft, text string) {
	const opening, closing = "<think>", "</think>"
	if t.stage == inText {
		d.say(text)
		return
	}
	text, t.held = t.held+text, ""
	if t.stage == beforeTags {
		start := strings.TrimLeft(text, " \n")
		if rest, ok := strings.CutPrefix(start, opening); ok {
			t.stage, text = inTags, rest
		} else if strings.HasPrefix(opening, start) && len(text) < 64 {
			t.held = text
			return
		}
	}
	if t.stage == inTags {
		thought, rest, closed := strings.Cut(text, closing)
		if at := strings.LastIndexByte(text, '<'); !closed && at >= 0 && strings.HasPrefix(closing, text[at:]) {
			thought, t.held = text[:at], text[at:]
		}
		if d.think(thought); !closed {
			return
		}
		t.stage, text = afterTags, rest
	}
	if t.stage == afterTags {
		if text = strings.TrimLeft(text, " \n"); text == "" {
			return
		}
	}
	t.stage = inText
	d.say(text)
}

func (t *thinkTags) flush(d *draft) {
	if t.stage == inTags {
		d.think(t.held)
	} else if !blank(t.held) {
		d.say(t.held)
	}
}

// reasoningDetails joins the pieces of OpenRouter's reasoning_details, whose signatures hold only for the whole.
type reasoningDetails []*reasoningDetail

type reasoningDetail struct {
	fields object
	// text is the member named key, which comes in pieces.
	key  string
	text strings.Builder
}

// add returns about how many bytes more the details now hold.
func (r *reasoningDetails) add(pieces []object) (grown int) {
	for _, piece := range pieces {
		kind, _ := piece["type"].(string)
		key := strings.TrimPrefix(kind, "reasoning.")
		text, _ := piece[key].(string)
		if n := len(*r); n == 0 || !(*r)[n-1].continues(key, piece, text) {
			*r = append(*r, &reasoningDetail{fields: object{}, key: key})
			grown += 2 * perValue
		}
		detail := (*r)[len(*r)-1]
		detail.text.WriteString(text)
		grown += len(text)
		for name, value := range piece {
			if value != nil && value != "" {
				if old, has := detail.fields[name]; has {
					grown -= len(name) + weight(old)
				}
				detail.fields[name] = value
				grown += len(name) + weight(value)
			}
		}
	}
	return grown
}

// perValue is about what a value or a block takes up besides its text.
const perValue = 64

// weight is about how many bytes a decoded JSON value holds.
func weight(value any) int {
	size := perValue
	switch value := value.(type) {
	case string:
		size += len(value)
	case []any:
		for _, item := range value {
			size += weight(item)
		}
	case object:
		for name, member := range value {
			size += len(name) + weight(member)
		}
	}
	return size
}

// continues is false for encrypted details, which come whole, and for text after a signature.
func (d *reasoningDetail) continues(key string, piece object, text string) bool {
	index, indexed := piece["index"].(float64)
	return key == d.key && (key == "text" || key == "summary") &&
		(!indexed || d.fields["index"] == index) && (text == "" || d.fields["signature"] == nil)
}

func (r reasoningDetails) merged() jsonx.Raw {
	if len(r) == 0 {
		return nil
	}
	var details []object
	for _, detail := range r {
		if detail.key == "text" || detail.key == "summary" {
			detail.fields[detail.key] = detail.text.String()
		}
		details = append(details, detail.fields)
	}
	return marshal(details)
}

// block is one part of a reply in a format where reasoning, text and calls must go back in the order
// that they came. The text and the calls themselves stay in the message, and are not stored twice.
type block struct {
	// Reasoning is a block to send back as it is.
	Reasoning jsonx.Raw `json:"reasoning,omitzero"`
	// Text is the length of the next stretch of the message's text, and Phase what OpenAI calls it.
	Text  int    `json:"text,omitzero"`
	Phase string `json:"phase,omitzero"`
	// Call stands for the message's next call.
	Call bool `json:"call,omitzero"`
}

// layout is a reply's blocks.
type layout []block

func (d *draft) addBlock(b block) {
	d.layout = append(d.layout, b)
	d.kept += perValue + len(b.Reasoning) + len(b.Phase)
}

func (d *draft) addTextBlock(length int, phase string) {
	if n := len(d.layout); n > 0 && d.layout[n-1].Text > 0 && d.layout[n-1].Phase == phase {
		d.layout[n-1].Text += length
	} else if length > 0 {
		d.addBlock(block{Text: length, Phase: phase})
	}
}

func (l layout) state() jsonx.Raw {
	for len(l) > 0 && l[len(l)-1].Reasoning != nil {
		l = l[:len(l)-1] // providers refuse reasoning that leads to nothing
	}
	for _, b := range l {
		if b.Reasoning != nil || b.Phase != "" {
			return encodeState(l)
		}
	}
	return nil
}

// blockWriter writes the parts of an assistant message as items of a list.
type blockWriter interface {
	appendText(dst []byte, text, phase string) []byte
	appendCall(dst []byte, call chat.Call) []byte
}

// appendBlocks writes an assistant message as its state lays it out, or else its text and then its calls.
func appendBlocks(dst []byte, w blockWriter, text string, calls []chat.Call, state jsonx.Raw) []byte {
	var blocks layout
	if state != nil && jsonx.Unmarshal(state, &blocks) != nil {
		blocks = nil
	}
	for _, b := range append(blocks, block{Text: len(text)}) {
		stretch := text[:min(max(b.Text, 0), len(text))]
		switch text = text[len(stretch):]; {
		case b.Reasoning != nil:
			dst = appendItem(dst, string(b.Reasoning))
		case b.Call && len(calls) > 0:
			dst, calls = w.appendCall(dst, calls[0]), calls[1:]
		case !blank(stretch):
			dst = w.appendText(dst, stretch, b.Phase)
		}
	}
	for _, call := range calls {
		dst = w.appendCall(dst, call)
	}
	return dst
}

// encodeState gives nil for what cannot be encoded: a reply is still good without its state.
func encodeState(state any) jsonx.Raw {
	data, err := jsonx.Marshal(state)
	if err != nil {
		return nil
	}
	return data
}
