package providers

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/jsonx"
)

type chunk struct {
	ID      word      `json:"id"`
	Object  word      `json:"object"`
	Error   jsonx.Raw `json:"error"`
	Choices []choice  `json:"choices"`
	Usage   jsonx.Raw `json:"usage"`
}

type choice struct {
	Delta *delta `json:"delta"`
	// Message comes in place of Delta from a server that does not stream.
	Message      *delta    `json:"message"`
	Finish       word      `json:"finish_reason"`
	NativeFinish word      `json:"native_finish_reason"`
	Error        jsonx.Raw `json:"error"`
	Usage        jsonx.Raw `json:"usage"`
}

type delta struct {
	Content          deltaContent `json:"content"`
	Refusal          word         `json:"refusal"`
	Reasoning        word         `json:"reasoning"`
	ReasoningContent word         `json:"reasoning_content"`
	ReasoningDetails []object     `json:"reasoning_details"`
	Extra            jsonx.Raw    `json:"extra_content"`
	Calls            []struct {
		Index    number `json:"index"`
		ID       word   `json:"id"`
		Function struct {
			Name      word `json:"name"`
			Arguments word `json:"arguments"`
		} `json:"function"`
		Extra jsonx.Raw `json:"extra_content"`
	} `json:"tool_calls"`
}

// deltaContent is a string or, as Mistral sends it, a list of parts.
type deltaContent struct {
	text, thinking string
	// from and to say where in the chunk a string stands.
	from, to int
}

func (c *deltaContent) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	*c = deltaContent{}
	switch value.Kind() {
	case '"':
		c.text, _ = unquote(value)
		c.to = int(decoder.InputOffset())
		c.from = c.to - len(value)
	case '[':
		var parts []struct {
			Text     word `json:"text"`
			Thinking any  `json:"thinking"`
		}
		err = jsonx.Unmarshal(value, &parts)
		var text, thinking strings.Builder
		for _, part := range parts {
			text.WriteString(string(part.Text))
			thinking.WriteString(textOf(part.Thinking))
		}
		c.text, c.thinking = text.String(), thinking.String()
	case '0':
		c.text = string(value) // a proxy has taken a digit for a number
	}
	return err
}

// textOf joins the text of a string or of a list of parts.
func textOf(node any) string {
	switch node := node.(type) {
	case string:
		return node
	case object:
		text, _ := node["text"].(string)
		return text
	case []any:
		var text strings.Builder
		for _, part := range node {
			text.WriteString(textOf(part))
		}
		return text.String()
	}
	return ""
}

// completionsDecoder reads the chunks of a Chat Completions stream.
type completionsDecoder struct {
	*draft
	details reasoningDetails
	// reasoning says that the thinking came as reasoning_content.
	reasoning bool
	// extra is a signature that came beside the calls, not in one. It belongs to the first.
	extra jsonx.Raw
	// envelope is the last chunk that held only text, less that text, which stood at hole. Most chunks
	// differ from the one before in nothing else, and then only the text needs decoding.
	envelope []byte
	hole     int
}

func (d *completionsDecoder) event(data []byte) error {
	if d.hole > 0 && len(data) > len(d.envelope) && bytes.HasPrefix(data, d.envelope[:d.hole]) && bytes.HasSuffix(data, d.envelope[d.hole:]) {
		if text, ok := unquote(data[d.hole : d.hole+len(data)-len(d.envelope)]); ok {
			d.tags.write(d.draft, text)
			return nil
		}
	}
	var c chunk
	if err := jsonx.Unmarshal(data, &c); err != nil {
		return err
	}
	d.id = cmp.Or(d.id, string(c.ID))
	d.record(c.Usage)
	if present(c.Error) || c.Object == "error" {
		return complain(data)
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := &c.Choices[0]
	if !present(c.Usage) && choice.onlyText() {
		text := choice.Delta.Content
		d.envelope, d.hole = append(append(slices.Grow(d.envelope[:0], len(data)), data[:text.from]...), data[text.to:]...), text.from
	}
	return d.choice(choice, data)
}

func (c *choice) onlyText() bool {
	d := c.Delta
	return d != nil && d.Content.to > 0 && d.Refusal == "" && d.Reasoning == "" && d.ReasoningContent == "" &&
		len(d.ReasoningDetails) == 0 && len(d.Calls) == 0 && !present(d.Extra) &&
		c.Finish == "" && c.NativeFinish == "" && !present(c.Error) && !present(c.Usage)
}

func (d *completionsDecoder) choice(c *choice, data []byte) error {
	d.record(c.Usage)
	if present(c.Error) {
		return complain(data)
	}
	// Some servers end a stream by repeating all of it as a message.
	if c.Delta == nil && c.Message != nil && d.size() == 0 && len(d.calls) == 0 {
		c.Delta, c.Finish = c.Message, cmp.Or(c.Finish, finishStop)
	}
	if c.Delta != nil {
		if err := d.delta(c.Delta); err != nil {
			return err
		}
	}
	if failed(string(c.NativeFinish)) {
		return complain(data)
	}
	return d.end(string(c.Finish), data)
}

func (d *completionsDecoder) delta(delta *delta) error {
	// A server that knows two names for reasoning sends the same text under both.
	d.think(cmp.Or(string(delta.ReasoningContent), string(delta.Reasoning), delta.Content.thinking))
	d.reasoning = d.reasoning || delta.ReasoningContent != ""
	d.kept += d.details.add(delta.ReasoningDetails)
	if present(delta.Extra) {
		d.extra = delta.Extra
	}
	d.tags.write(d.draft, cmp.Or(delta.Content.text, string(delta.Refusal)))
	for _, call := range delta.Calls {
		piece := callPiece{index: call.Index.index(), id: string(call.ID), name: string(call.Function.Name), arguments: string(call.Function.Arguments)}
		if present(call.Extra) {
			piece.extra = call.Extra
		}
		if err := d.addCall(piece); err != nil {
			return err
		}
	}
	return nil
}

func (d *completionsDecoder) state() jsonx.Raw {
	state := completionsState{Details: d.details.merged(), Reasoning: d.reasoning && len(d.calls) > 0}
	if len(d.calls) > 0 && d.calls[0].extra == nil {
		d.calls[0].extra = d.extra
	}
	if slices.ContainsFunc(d.calls, func(c *draftCall) bool { return c.extra != nil }) {
		for _, c := range d.calls {
			state.Extras = append(state.Extras, c.extra)
		}
	}
	// Even an empty state says which model an odd id belongs to.
	oddIDs := slices.ContainsFunc(d.calls, func(c *draftCall) bool { return !portableID(c.id) })
	if state.Details == nil && !state.Reasoning && state.Extras == nil && !oddIDs {
		return nil
	}
	return encodeState(state)
}

type completionsUsage struct {
	Prompt        number `json:"prompt_tokens"`
	Completion    number `json:"completion_tokens"`
	Total         number `json:"total_tokens"`
	CacheHits     number `json:"prompt_cache_hit_tokens"`
	PromptDetails struct {
		Cached  number `json:"cached_tokens"`
		Written number `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning number `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`

	Cost number `json:"cost"`
	// Ticks is xAI's cost, in ten-billionths of a dollar.
	Ticks number `json:"cost_in_usd_ticks"`
	// With the account's own key for the model, OpenRouter's cost is only its fee.
	OwnKey      word `json:"is_byok"`
	CostDetails struct {
		Upstream number `json:"upstream_inference_cost"`
	} `json:"cost_details"`
}

// record keeps the newest counts, since a server that sends several sends running totals.
func (d *completionsDecoder) record(data jsonx.Raw) {
	if !present(data) {
		return
	}
	var u completionsUsage
	_ = jsonx.Unmarshal(data, &u) // an oddly shaped detail must not cost the reply, or the counts before it
	if u.Prompt.value+u.Completion.value+u.Cost.value == 0 {
		return
	}
	d.usage = chat.Usage{
		InputTokens:      u.Prompt.count(),
		CacheReadTokens:  cmp.Or(u.PromptDetails.Cached.count(), u.CacheHits.count()),
		CacheWriteTokens: u.PromptDetails.Written.count(),
		// xAI and Gemini count reasoning in the total but not in the completion.
		OutputTokens:    max(u.Completion.count(), u.Total.count()-u.Prompt.count()),
		ReasoningTokens: u.CompletionDetails.Reasoning.count(),
		Cost:            cmp.Or(u.Cost.value, u.Ticks.value/1e10),
	}
	if d.usage.ReasoningTokens > d.usage.OutputTokens {
		d.usage.OutputTokens += d.usage.ReasoningTokens
	}
	if u.OwnKey == "true" {
		d.usage.Cost += u.CostDetails.Upstream.value
	}
	d.priced = u.Cost.set || u.Ticks.set
}
