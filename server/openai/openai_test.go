package openai_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"image"
	"image/png"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sashabaranov/go-openai"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

type (
	message = openai.ChatCompletionMessage
	request = openai.ChatCompletionRequest
)

func user(text string) message      { return message{Role: "user", Content: text} }
func assistant(text string) message { return message{Role: "assistant", Content: text} }
func system(text string) message    { return message{Role: "system", Content: text} }

func clientOf(c casttest.Client) *openai.Client {
	config := openai.DefaultConfig(c.Token)
	config.BaseURL, config.HTTPClient = c.URL+"/v1", &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	return openai.NewClientWithConfig(config)
}

// reply is an answer, however it came.
type reply struct {
	run, text, thinking, finish string
	usage                       openai.Usage
}

func try(c casttest.Client, r request) (got reply, _ error) {
	r.Model = "any"
	if !r.Stream {
		whole, err := clientOf(c).CreateChatCompletion(c.T.Context(), r)
		if err != nil {
			return got, err
		}
		first := whole.Choices[0]
		return reply{strings.TrimPrefix(whole.ID, "chatcmpl-"), first.Message.Content, first.Message.ReasoningContent, string(first.FinishReason), whole.Usage}, nil
	}
	r.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
	stream, err := clientOf(c).CreateChatCompletionStream(c.T.Context(), r)
	if err != nil {
		return got, err
	}
	defer stream.Close()
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return got, nil
		} else if err != nil {
			return got, err
		}
		if got.run = strings.TrimPrefix(chunk.ID, "chatcmpl-"); chunk.Usage != nil {
			got.usage = *chunk.Usage
		}
		for _, c := range chunk.Choices {
			got.text, got.thinking, got.finish = got.text+c.Delta.Content, got.thinking+c.Delta.ReasoningContent, string(c.FinishReason)
		}
	}
}

func ask(c casttest.Client, stream bool, messages ...message) reply {
	c.T.Helper()
	got, err := try(c, request{Stream: stream, Messages: messages})
	if err != nil {
		c.T.Fatal(err)
	}
	return got
}

func bothWays(t *testing.T, test func(t *testing.T, stream bool)) {
	t.Run("whole", func(t *testing.T) { test(t, false) })
	t.Run("streamed", func(t *testing.T) { test(t, true) })
}

func refused(t *testing.T, err error) *openai.APIError {
	t.Helper()
	refusal, ok := errors.AsType[*openai.APIError](err)
	if !ok {
		t.Fatalf("got %v, want an error in OpenAI's shape", err)
	}
	return refusal
}

func TestAnAnswerHasItsTextThinkingAndUsage(t *testing.T) {
	bothWays(t, func(t *testing.T, stream bool) {
		a := casttest.Start(t, casttest.Options{Config: "tools: {builtin: [glob]}\n", Script: func(r *fakemodel.Request) fakemodel.Reply {
			usage := fakemodel.Usage{Input: 10, Output: 2, CacheRead: 4}
			if r.Last().Role == "tool" {
				return fakemodel.Reply{Chunks: []string{"It is ", "empty"}, Truncated: true, Usage: usage}
			}
			return fakemodel.Reply{Thinking: "Hm.", Text: "Looking.", Calls: []fakemodel.Call{{Name: "glob", Arguments: `{"pattern":"*"}`}}, Usage: usage}
		}})
		got := ask(a.Client, stream, user("What is there?"))
		casttest.Equal(t, "answer", [...]string{got.text, got.thinking, got.finish}, [...]string{"Looking.\n\nIt is empty", "Hm.", "length"})
		u := got.usage
		casttest.Equal(t, "usage", [...]int{u.PromptTokens, u.CompletionTokens, u.TotalTokens, u.PromptTokensDetails.CachedTokens}, [...]int{20, 4, 24, 8})
	})
}

func TestUsageHasSubAgentsAndOnlyAWholeCost(t *testing.T) {
	a := casttest.Start(t, casttest.Options{Config: "agents: {scout: {description: Looks.}}\n", Script: func(r *fakemodel.Request) fakemodel.Reply {
		reply := fakemodel.Reply{Text: "Done."}
		if task, delegates := strings.CutPrefix(r.LastUser(), "scout "); delegates && r.Results() == nil {
			reply = fakemodel.Use("scout", `{"task":"`+task+`"}`)
		}
		if reply.Usage = (fakemodel.Usage{Input: 10, Output: 2}); r.LastUser() != "unpriced" {
			reply.Usage.Cost = 0.25
		}
		return reply
	}})
	for task, want := range map[string]string{"priced": "[36,0.75]", "unpriced": "[36]"} {
		answer := a.Must(200, http.MethodPost, "/v1/chat/completions", request{Messages: []message{user("scout " + task)}})
		casttest.Equal(t, task, answer.Get("usage.[total_tokens,cost]").Raw, want)
	}
}

func TestTheAgentIsTheOneModel(t *testing.T) {
	a := casttest.Start(t, casttest.Options{})
	list, err := clientOf(a.Client).ListModels(t.Context())
	if err != nil || len(list.Models) != 1 || list.Models[0].ID != "tester" {
		t.Errorf("models = %+v, %v", list.Models, err)
	}
	one, err := clientOf(a.Client).GetModel(t.Context(), "tester")
	if err != nil || one.ID != "tester" {
		t.Errorf("model = %+v, %v", one, err)
	}
	_, err = clientOf(a.As("wrong")).ListModels(t.Context())
	casttest.Equal(t, "code", refused(t, err).Code, "invalid_api_key")
	_, err = try(a.As(casttest.MetricsToken), request{Messages: []message{user("Hi")}})
	casttest.Equal(t, "status", refused(t, err).HTTPStatusCode, 403)
}

func TestBadRequestsAreRefused(t *testing.T) {
	a := casttest.Start(t, casttest.Options{})
	const hi = `"messages":[{"role":"user","content":"Hi"}]`
	withPart := func(part string) string { return `{"messages":[{"role":"user","content":[` + part + `]}]}` }
	for body, want := range map[string]string{
		`{`:  "not valid JSON",
		`{}`: "must end with",
		`{"messages":[{"role":"user","content":"a"},{"role":"assistant","content":"b"}]}`: "must end with",
		`{"messages":[{"role":"robot","content":"a"}]}`:                                   "messages[0].role",
		`{"messages":[{"role":"user","content":7}]}`:                                      "/messages/0/content",
		`{"messages":[{"role":"user","content":null}]}`:                                   "is empty",
		`{"n":2,` + hi + `}`:                                                           "n must be 1",
		`{"tool_choice":"required",` + hi + `}`:                                        "only its own tools",
		`{"tool_choice":{"type":"function"},` + hi + `}`:                               "only its own tools",
		`{"response_format":{"type":"json_schema"},` + hi + `}`:                        "json_schema.schema",
		withPart(`{"type":"file","file":{"file_id":"f"}}`):                             "file_data",
		withPart(`{"type":"image_url","image_url":{"url":"data:image/png;base64,!"}}`): "not base64",
	} {
		casttest.Contains(t, body, a.Must(400, http.MethodPost, "/v1/chat/completions", body).Get("error.message").Str, want)
	}
	// Tools that the agent is free to leave unused do no harm.
	a.Must(200, http.MethodPost, "/v1/chat/completions", `{"tools":[{"type":"function","function":{"name":"f"}}],"tool_choice":"auto","temperature":0,`+hi+`}`)
}

func TestAFailedRunIsAnErrorThatIsNotRetried(t *testing.T) {
	a := casttest.Start(t, casttest.Options{Script: func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Status: 400, Error: "no"} }})
	bothWays(t, func(t *testing.T, stream bool) {
		_, err := try(a.Client, request{Stream: stream, Messages: []message{user("Hi")}})
		casttest.Equal(t, "code", refused(t, err).Code, "run_failed")
	})
	response := a.Must(502, http.MethodPost, "/v1/chat/completions", request{Messages: []message{user("Hi")}})
	casttest.Equal(t, "X-Should-Retry", response.Header.Get("X-Should-Retry"), "false")
}

func TestAStreamDoesNotSpliceTwoAttempts(t *testing.T) {
	seen := make(chan struct{})
	var calls atomic.Int32
	a := casttest.Start(t, casttest.Options{Script: func(*fakemodel.Request) fakemodel.Reply {
		if calls.Add(1) > 1 {
			return fakemodel.Reply{Text: "Second"}
		}
		return fakemodel.Reply{Chunks: []string{"First", "!"}, Cut: true, BeforeChunk: func(i int) {
			if i == 1 {
				<-seen
			}
		}}
	}})
	var all strings.Builder
	for e := range casttest.Events(a.Open(http.MethodPost, "/v1/chat/completions", request{Stream: true, Messages: []message{user("Hi")}})) {
		if all.WriteString(e.Raw); e.Get("choices.0.delta.content").Str == "First" {
			close(seen)
		}
	}
	casttest.Contains(t, "stream", all.String(), "answer_restarted")
	casttest.Lacks(t, "stream", all.String(), "Second")
}

func TestImagesReachTheModel(t *testing.T) {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	shown := message{Role: "user", MultiContent: []openai.ChatMessagePart{
		{Type: "text", Text: "What is it?"},
		{Type: "image_url", ImageURL: &openai.ChatMessageImageURL{URL: "data:image/png;base64," + base64.StdEncoding.EncodeToString(picture.Bytes())}},
	}}
	a := casttest.Start(t, casttest.Options{Script: func(r *fakemodel.Request) fakemodel.Reply {
		if images := r.Messages[0].Images; len(images) == 1 && bytes.Equal(images[0].Data, picture.Bytes()) {
			return fakemodel.Reply{Text: "A square."}
		}
		return fakemodel.Reply{Text: "Nothing."}
	}})
	casttest.Equal(t, "in the message", ask(a.Client, false, shown).text, "A square.")
	casttest.Equal(t, "in a history from elsewhere", ask(a.Client, false, shown, assistant("Hm."), user("Well?")).text, "A square.")
}

func TestAResponseFormatIsHeldTo(t *testing.T) {
	bothWays(t, func(t *testing.T, stream bool) {
		a := casttest.Start(t, casttest.Options{Script: func(r *fakemodel.Request) fakemodel.Reply {
			if len(r.Messages) == 1 {
				return fakemodel.Reply{Text: "Seven."}
			}
			return fakemodel.Reply{Text: `{"n": 7}`}
		}})
		for _, format := range []*openai.ChatCompletionResponseFormat{
			{Type: "json_object"},
			{Type: "json_schema", JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "n", Schema: json.RawMessage(`{"required":["n"]}`)}},
		} {
			got, err := try(a.Client, request{Stream: stream, ResponseFormat: format, Messages: []message{user("A number")}})
			casttest.Equal(t, "error", err, nil)
			casttest.Equal(t, "answer", got.text, `{"n":7}`)
		}
	})
}
