package providers

import (
	"strings"

	openai "github.com/sashabaranov/go-openai"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/jsonx"
)

type responsesEvent struct {
	Type     openai.ResponseStreamEventType `json:"type"`
	Error    jsonx.Raw                      `json:"error"`
	Index    int                            `json:"output_index"`
	Delta    word                           `json:"delta"`
	Item     responsesItem                  `json:"item"`
	Response response                       `json:"response"`
	// Object is "response" when a proxy sends that bare, in place of a stream.
	Object word `json:"object"`
}

type response struct {
	ID         string    `json:"id"`
	Status     string    `json:"status"`
	Error      jsonx.Raw `json:"error"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	// Output is decoded only if its items have not come one by one.
	Output jsonx.Raw      `json:"output"`
	Usage  responsesUsage `json:"usage"`
}

type responsesItem struct {
	Type      string `json:"type"`
	ID        string `json:"id"`
	Phase     string `json:"phase"`
	CallID    string `json:"call_id"`
	Name      string `json:"name"`
	Arguments word   `json:"arguments"`
	Summary   []any  `json:"summary"`
	Encrypted string `json:"encrypted_content"`
	Content   any    `json:"content"`
}

type responsesUsage struct {
	Input        number `json:"input_tokens"`
	Output       number `json:"output_tokens"`
	InputDetails struct {
		Cached  number `json:"cached_tokens"`
		Written number `json:"cache_write_tokens"`
	} `json:"input_tokens_details"`
	OutputDetails struct {
		Reasoning number `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
}

// responsesDecoder reads a Responses stream.
type responsesDecoder struct {
	*draft
	// laidOut is how much of the text the layout covers.
	laidOut int
}

func (d *responsesDecoder) event(data []byte) error {
	var e responsesEvent
	if err := jsonx.Unmarshal(data, &e); err != nil {
		return err
	}
	if present(e.Error) || e.Type == openai.ResponseStreamEventError {
		return complain(data)
	}
	if e.Object == "response" && e.Type == "" {
		if err := jsonx.Unmarshal(data, &e.Response); err != nil {
			return err
		}
		e.Type = openai.ResponseStreamEventType("response." + e.Response.Status)
	}
	switch e.Type {
	case openai.ResponseStreamEventOutputTextDelta, openai.ResponseStreamEventRefusalDelta:
		d.say(string(e.Delta))
	case openai.ResponseStreamEventReasoningSummaryPartAdded:
		if d.thinking.Len() > 0 {
			d.think("\n\n")
		}
	case openai.ResponseStreamEventReasoningSummaryTextDelta, openai.ResponseStreamEventReasoningTextDelta:
		d.think(string(e.Delta))
	case openai.ResponseStreamEventOutputItemAdded:
		// A call is noted now, so that it is known to be broken if the reply ends before it is done.
		if e.Item.Type == "function_call" {
			return d.addCall(callPiece{index: e.Index, id: e.Item.CallID, name: e.Item.Name})
		}
	case openai.ResponseStreamEventFunctionArgumentsDelta:
		return d.addCall(callPiece{index: e.Index, arguments: string(e.Delta)})
	case openai.ResponseStreamEventOutputItemDone:
		return d.closeItem(e.Index, &e.Item)
	case openai.ResponseStreamEventCompleted, openai.ResponseStreamEventIncomplete, openai.ResponseStreamEventFailed:
		return d.closeResponse(&e)
	}
	return nil
}

func (d *responsesDecoder) closeItem(index int, item *responsesItem) error {
	switch item.Type {
	case "message":
		if d.text.Len() == d.laidOut && !strings.HasSuffix(d.text.String(), textOf(item.Content)) { // no delta has brought it
			d.say(textOf(item.Content))
		}
		d.addTextBlock(d.text.Len()-d.laidOut, item.Phase)
		d.laidOut = d.text.Len()
	case "reasoning":
		if item.Encrypted != "" {
			reasoning := object{"type": item.Type, "id": item.ID, "summary": append([]any{}, item.Summary...), "encrypted_content": item.Encrypted}
			d.addBlock(block{Reasoning: marshal(reasoning)})
		}
	case "function_call":
		d.addBlock(block{Call: true})
		piece := callPiece{index: index, id: item.CallID, name: item.Name, arguments: string(item.Arguments)}
		if c := d.latest(piece); c != nil && c.index == index && piece.arguments != "" {
			c.arguments = nil // the finished item has them whole
		}
		return d.addCall(piece)
	}
	return nil
}

func (d *responsesDecoder) closeResponse(e *responsesEvent) error {
	u := &e.Response.Usage
	d.id, d.usage = e.Response.ID, chat.Usage{
		InputTokens: u.Input.count(), CacheReadTokens: u.InputDetails.Cached.count(), CacheWriteTokens: u.InputDetails.Written.count(),
		OutputTokens: u.Output.count(), ReasoningTokens: u.OutputDetails.Reasoning.count(),
	}
	switch e.Type {
	case openai.ResponseStreamEventFailed:
		return complain(e.Response.Error) // the rest of the event repeats the prompt, which must not be taken for the cause
	case openai.ResponseStreamEventIncomplete:
		if d.finish = finishLength; e.Response.Incomplete.Reason == finishFiltered {
			d.finish = finishFiltered
		}
	}
	var items []responsesItem
	if d.text.Len() == 0 && len(d.calls) == 0 && jsonx.Unmarshal(e.Response.Output, &items) == nil {
		d.layout = nil
		for i := range items {
			if err := d.closeItem(i, &items[i]); err != nil {
				return err
			}
		}
	}
	return errDone
}

func (d *responsesDecoder) state() jsonx.Raw { return d.layout.state() }
