package openai

import (
	"crypto/sha256"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cast-runtime/cast/internal/jsonx"
)

// request has the members that Cast acts on. The model and how it samples are the agent's to say.
type request struct {
	Messages      messageList `json:"messages"`
	User          string      `json:"user"`
	Stream        bool        `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	ResponseFormat struct {
		Type       string `json:"type"`
		JSONSchema struct {
			Schema jsonx.Raw `json:"schema"`
		} `json:"json_schema"`
	} `json:"response_format"`
	N            int `json:"n"`
	ToolChoice   any `json:"tool_choice"`
	FunctionCall any `json:"function_call"`
}

type message struct {
	Role      string  `json:"role"`
	Content   content `json:"content"`
	ToolCalls []struct {
		ID       string `json:"id"`
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
	ToolCallID string `json:"tool_call_id"`

	digest [sha256.Size]byte
}

// content is a string or a list of parts. The text parts are joined, and the others kept in order.
type content struct {
	text        string
	attachments []part
}

type part struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Refusal  string `json:"refusal"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url"`
	File struct {
		Data string `json:"file_data"`
		Name string `json:"filename"`
	} `json:"file"`
	Audio struct {
		Data   string `json:"data"`
		Format string `json:"format"`
	} `json:"input_audio"`
}

func (c *content) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() == '"' {
		token, err := in.ReadToken()
		c.text = token.String()
		return err
	}
	var parts []part
	err := json.UnmarshalDecode(in, &parts)
	var texts []string
	for _, p := range parts {
		if p.Type == "text" || p.Type == "refusal" {
			texts = append(texts, p.Text+p.Refusal)
		} else {
			c.attachments = append(c.attachments, p)
		}
	}
	c.text = join(texts...)
	return err
}

// completion is a whole answer, or a chunk of one.
type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitzero"`
}

type choice struct {
	Index        int     `json:"index"`
	Message      *said   `json:"message,omitzero"`
	Delta        *said   `json:"delta,omitzero"`
	FinishReason *string `json:"finish_reason"`
}

type said struct {
	Role      string  `json:"role,omitzero"`
	Content   *string `json:"content,omitzero"`
	Reasoning string  `json:"reasoning_content,omitzero"`
}

type usage struct {
	PromptTokens     int64 `json:"prompt_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
	TotalTokens      int64 `json:"total_tokens"`
	Prompt           struct {
		CachedTokens int64 `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
	Completion struct {
		ReasoningTokens int64 `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
	Cost float64 `json:"cost,omitzero"`
}

type model struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
}
