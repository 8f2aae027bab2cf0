package providers

import (
	"cmp"
	"strings"

	"github.com/cast-runtime/cast/internal/jsonx"
)

type anthropicEvent struct {
	Type    string    `json:"type"`
	Error   jsonx.Raw `json:"error"`
	Index   int       `json:"index"`
	Message struct {
		ID    string         `json:"id"`
		Usage anthropicUsage `json:"usage"`
	} `json:"message"`
	Block anthropicPiece `json:"content_block"`
	Delta anthropicPiece `json:"delta"`
	Usage anthropicUsage `json:"usage"`

	// These are set when a proxy sends the message whole.
	ID         string           `json:"id"`
	Content    []anthropicPiece `json:"content"`
	StopReason string           `json:"stop_reason"`
}

// anthropicPiece is the start of a block or an addition to it. The two share their members' names.
type anthropicPiece struct {
	Type       string `json:"type"`
	Text       string `json:"text"`
	Thinking   string `json:"thinking"`
	Signature  string `json:"signature"`
	Data       string `json:"data"`
	ID         string `json:"id"`
	Name       string `json:"name"`
	Input      word   `json:"input"`
	JSON       string `json:"partial_json"`
	StopReason string `json:"stop_reason"`
}

type anthropicUsage struct {
	Input         number `json:"input_tokens"`
	CacheRead     number `json:"cache_read_input_tokens"`
	CacheWrite    number `json:"cache_creation_input_tokens"`
	Output        number `json:"output_tokens"`
	OutputDetails struct {
		Thinking number `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

// anthropicDecoder reads a Messages stream, whose blocks come one after another.
type anthropicDecoder struct {
	*draft
	// open is the block being sent. Its thinking began at thoughtFrom in the draft's.
	open        anthropicPiece
	thoughtFrom int
	signature   strings.Builder
	// uncached is the input that was neither read from the cache nor written to it.
	uncached int64
}

func (d *anthropicDecoder) event(data []byte) error {
	var e anthropicEvent
	if err := jsonx.Unmarshal(data, &e); err != nil {
		return err
	}
	if present(e.Error) {
		return complain(data)
	}
	switch e.Type {
	case "message_start":
		d.id = e.Message.ID
		d.record(&e.Message.Usage)
	case "content_block_start":
		return d.openBlock(e.Index, &e.Block)
	case "content_block_delta":
		return d.add(e.Index, &e.Delta)
	case "content_block_stop":
		d.closeBlock()
	case "message_delta":
		d.record(&e.Usage)
		return d.end(e.Delta.StopReason, data)
	case "message_stop":
		return errDone
	case "message":
		return d.wholeMessage(&e, data)
	}
	return nil
}

func (d *anthropicDecoder) wholeMessage(e *anthropicEvent, data []byte) error {
	if d.size() > 0 || len(d.calls) > 0 {
		return nil // it repeats the stream
	}
	d.id = e.ID
	d.record(&e.Usage)
	for i := range e.Content {
		if err := d.openBlock(i, &e.Content[i]); err != nil {
			return err
		}
		d.closeBlock()
	}
	return cmp.Or(d.end(e.StopReason, data), errDone)
}

func (d *anthropicDecoder) openBlock(index int, piece *anthropicPiece) error {
	d.open, d.thoughtFrom = *piece, d.thinking.Len()
	d.signature.Reset()
	if piece.Input != "{}" {
		piece.JSON = string(piece.Input) // a proxy has sent the call whole
	}
	return d.add(index, piece)
}

func (d *anthropicDecoder) add(index int, piece *anthropicPiece) error {
	d.think(piece.Thinking)
	d.signature.WriteString(piece.Signature)
	d.kept += len(piece.Signature)
	d.say(piece.Text)
	d.addTextBlock(len(piece.Text), "")
	if d.open.Type != "tool_use" {
		return nil
	}
	return d.addCall(callPiece{index: index, id: piece.ID, name: piece.Name, arguments: piece.JSON})
}

func (d *anthropicDecoder) closeBlock() {
	switch kind := d.open.Type; {
	case kind == "tool_use":
		d.addBlock(block{Call: true})
	case kind == "redacted_thinking":
		d.addBlock(block{Reasoning: marshal(object{"type": kind, "data": d.open.Data})})
	case kind == "thinking" && d.signature.Len() > 0:
		thought := d.thinking.String()[d.thoughtFrom:]
		d.addBlock(block{Reasoning: marshal(object{"type": kind, "thinking": thought, "signature": d.signature.String()})})
	}
	d.open = anthropicPiece{}
}

// record takes running totals, of which any may be missing.
func (d *anthropicDecoder) record(counts *anthropicUsage) {
	u := &d.usage
	if counts.Input.value > 0 {
		d.uncached = counts.Input.count()
	}
	u.CacheReadTokens = max(u.CacheReadTokens, counts.CacheRead.count())
	u.CacheWriteTokens = max(u.CacheWriteTokens, counts.CacheWrite.count())
	u.InputTokens = d.uncached + u.CacheReadTokens + u.CacheWriteTokens
	u.OutputTokens = max(u.OutputTokens, counts.Output.count())
	u.ReasoningTokens = max(u.ReasoningTokens, counts.OutputDetails.Thinking.count())
}

func (d *anthropicDecoder) state() jsonx.Raw { return d.layout.state() }
