package providers

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// render writes calls as name{arguments}, or name! when broken.
func render(calls []chat.Call) string {
	var words []string
	for _, call := range calls {
		if call.Broken != "" {
			words = append(words, call.Name+"!")
		} else {
			words = append(words, call.Name+string(call.Arguments))
		}
	}
	return strings.Join(words, " ")
}

func event(delta string) string { return `data: {"choices":[{"index":0,"delta":` + delta + "}]}\n\n" }

const (
	stopEvent = `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n"
	doneEvent = "data: [DONE]\n\n"
)

// callStream has an event for each piece, which is written as: the call's members | name | arguments.
func callStream(pieces ...string) string {
	var stream string
	for _, piece := range pieces {
		parts := strings.SplitN(piece, " | ", 3)
		stream += event(fmt.Sprintf(`{"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]}`, parts[0], parts[1], parts[2]))
	}
	return stream + stopEvent + doneEvent
}

const (
	pathA, pathB = `{"path":"a"}`, `{"path":"b"}`
	first        = `"index":0,"id":"a", | read | `
	more         = `"index":0, |  | `
)

var callCases = []struct{ name, stream, want string }{
	{"interleaved", callStream(first+`{"path"`, `"index":1,"id":"b", | read | {"path"`, more+`:"a"}`, `"index":1, |  | :"b"}`), "read" + pathA + " read" + pathB},
	{"every index is 0", callStream(first+pathA, `"index":0,"id":"b", | read | `+pathB), "read" + pathA + " read" + pathB},
	{"no index", callStream(`"id":"a", | read | {"path"`, `"id":"b", | read | {"path"`, `"id":"a", |  | :"a"}`, `"id":"b", |  | :`, ` |  | "b"}`), "read" + pathA + " read" + pathB},
	{"no ids", callStream(`"index":0,"id":"", | read | `+pathA, `"index":0,"id":null, | read | `+pathB, ` | time | `), "read" + pathA + " read" + pathB + " time{}"},
	{"no ids or arguments", callStream(` | time | `, ` | read | `+pathA), "time{} read" + pathA},
	{"the same call twice without ids", callStream(` | read | `+pathA, ` | read | `+pathA), "read" + pathA + " read" + pathA},
	{"one id for two calls", callStream(first+pathA, `"index":1,"id":"a", | read | `+pathB), "read" + pathA + " read" + pathB},
	{"one call at two indexes", callStream(first, `"index":1,"id":"a", | read | `+pathA, `"index":2,"id":"a", | read | `+pathA), "read" + pathA},
	{"odd indexes and ids", callStream(`"index":"7","id":12, | read | `, `"index":7.0, |  | `+pathA, `"index":-1,"id":"b", | time | `), "read" + pathA + " time{}"},
	{"an index for each piece", callStream(first, `"index":1, |  | {"path"`, `"index":2, |  | :"a"}`), "read" + pathA},
	{"an id for each piece", callStream(first, `"index":0,"id":"b", |  | {"path"`, `"index":0,"id":"c", |  | :"a"}`), "read" + pathA},
	{"an id and the name with each piece", callStream(first+`{"path"`, `"index":0,"id":"b", | read | :"a"}`), "read" + pathA},
	{"the name with each piece", callStream(first, first+`{"path"`, first+`:"a"}`, first), "read" + pathA},
	{"the name in pieces", callStream(`"index":0,"id":"a", | re | `, `"index":0, | ad | `, more+pathA), "read" + pathA},
	{"the name last", callStream(`"index":0,"id":"a", |  | `+pathA, `"index":0, | read | `), "read" + pathA},
	{"the name with the model's syntax", callStream(`"id":"a", | functions.read<|channel|>commentary | ` + pathA), "read" + pathA},
	{"an impossible name", callStream(`"id":"a", | my tool.é | {}`), "my_tool__{}"},
	{"no name", callStream(`"id":"a", |  | {}`), "unnamed!"},
	{"growing arguments", callStream(first+`{"pa`, more+`{"path":`, more+pathA), "read" + pathA},
	{"nested arguments that look like growing ones", callStream(first+`{"a":`, more+`{"a":1}`, more+`}`), `read{"a":{"a":1}}`},
	{"the arguments again", callStream(first+`{"path"`, more+`:"a"}`, more+pathA), "read" + pathA},
	{"the whole call again", callStream(first+`{"path"`, more+`:"a"}`, first+pathA), "read" + pathA},
	{"a placeholder first", callStream(first+"{}", more+`{"path"`, more+`:"a"}`), "read" + pathA},
	{"a placeholder last", callStream(first+pathA, more+"{}"), "read" + pathA},
	{"arguments encoded twice", callStream(first + `"{\"path\":\"a\"}"`), "read" + pathA},
	{"null arguments", callStream(first + "null"), "read{}"},
	{"arguments as an object", event(`{"tool_calls":[{"function":{"name":"read","arguments":{"path": "a"}}}]}`) + doneEvent, "read" + pathA},
	{"an empty call beside a real one", callStream(`"index":3, |  | `, first+pathA), "read" + pathA},
	{"two objects", callStream(first + pathA + pathB), "read!"},
	{"a list", callStream(first + "[1]"), "read!"},
	{"a member twice", callStream(first + `{"path":"a","path":"b"}`), "read!"},
	{"half an object", callStream(first + `{"path":"a`), "read!"},
}

// replay serves body as the first answer, and words after that.
func replay(t *testing.T, model, body string) (Model, *fakemodel.Server) {
	r, server := serve(t, inTurn(fakemodel.Reply{Raw: body}, fakemodel.Reply{Text: "again"}))
	return modelOf(t, r, Config{Model: model, Tools: testTools}), server
}

func TestCallsAsServersSendThem(t *testing.T) {
	for _, c := range callCases {
		t.Run(c.name, func(t *testing.T) {
			model, _ := replay(t, defaultModel, c.stream)
			reply := ask(t, model, user("Hi"))
			equal(t, "calls", render(reply.Message.Calls), c.want)
			equal(t, "finish", reply.Finish, finishCalls)
			history := []*chat.Message{user("Hi"), reply.Message}
			for _, call := range reply.Message.Calls {
				history = append(history, result(call, "done"))
			}
			ask(t, model, history...) // the fake checks that a provider would take it back
		})
	}
}

var hi = event(`{"content":"Hi"}`)

// The text "again" means that the stream must be thrown away.
var textCases = []struct{ name, stream, text, thinking string }{
	{"keep-alives", strings.Repeat(": PROCESSING\n\n", 400) + "data: ping\n\ndata:\n\nid: 1\nretry: 5\nevent: message\n" + hi + doneEvent, "Hi", ""},
	{"a BOM, CRLF and no space", "\ufeff" + strings.NewReplacer("\n", "\r\n", "data: ", "data:").Replace(hi+doneEvent), "Hi", ""},
	{"no empty lines", strings.ReplaceAll(hi+hi+doneEvent, "\n\n", "\n"), "HiHi", ""},
	{"an event over several lines", "data: {\"choices\":\n: wait\ndata: [{\"delta\":{\"content\":\"Hi\"}}]}\n\n" + doneEvent, "Hi", ""},
	{"empty choices, nulls and empty errors", `data: {"choices":[],"error":null}` + "\n\n" + `data: {"id":7,"choices":null,"error":{}}` + "\n\n" + event(`{"content":null,"tool_calls":null}`) + event("null") + hi + doneEvent, "Hi", ""},
	{"no [DONE]", hi + stopEvent, "Hi", ""},
	{"cut in the usage", hi + stopEvent + `data: {"usage":{"pro`, "Hi", ""},
	{"a misshapen usage", hi + `data: {"usage":{"prompt_tokens_details":[]}}` + "\n\n" + doneEvent, "Hi", ""},
	{"not streamed", "{\n  \"choices\": [\n{\"message\": {\"content\": \"Hi\", \"reasoning\": \"Hm\"}}\n]\n}", "Hi", "Hm"},
	{"repeated as a message", hi + `data: {"choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}]}`, "Hi", ""},
	{"content in parts", event(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm"}]},{"type":"text","text":"Hi"}]}`) + doneEvent, "Hi", "Hm"},
	{"a digit as a number", hi + event(`{"content":7}`) + doneEvent, "Hi7", ""},
	{"reasoning under two names", event(`{"reasoning":"Hm","reasoning_content":"Hm"}`) + hi + doneEvent, "Hi", "Hm"},
	{"think tags", event(`{"content":"\n<thi"}`) + event(`{"content":"nk>a < b</th"}`) + event(`{"content":"ink>\n\n"}`) + hi + event(`{"content":"<think>"}`) + doneEvent, "Hi<think>", "a < b"},
	{"nearly a think tag", event(`{"content":"<th"}`) + doneEvent, "<th", ""},
	{"a refusal", event(`{"refusal":"No"}`) + doneEvent, "No", ""},
	{"invalid UTF-8", hi + event("{\"content\":\"\xff\"}") + doneEvent, "Hi\ufffd", ""},
	{"more than text where the text was", hi + event(`{"content":"!","reasoning":"Hm"}`) + doneEvent, "Hi!", "Hm"},
	{"cut between events", hi, "again", ""},
	{"cut in a line", hi + `data: {"choices":[{"del`, "again", ""},
	{"cut after a whole call", strings.TrimSuffix(callStream(first+pathA), stopEvent+doneEvent), "again", ""},
	{"a damaged event", hi + "data: {\"choices\"]\n\n" + hi + doneEvent, "again", ""},
	{"only spaces", event(`{"content":" \n"}`) + doneEvent, "again", ""},
	{"an error after a comment", ": wait\n\n" + hi + `data: {"error":{"message":"boom"}}` + "\n\n" + doneEvent, "again", ""},
	{"an error in the choice", hi + `data: {"choices":[{"error":{"code":502}}]}` + "\n\n" + doneEvent, "again", ""},
	{"an error event", hi + "event: error\ndata: upstream gone\n\n" + doneEvent, "again", ""},
	{"a native error", hi + `data: {"choices":[{"finish_reason":"stop","native_finish_reason":"network_error"}]}` + "\n\n" + doneEvent, "again", ""},
	{"out of resources", hi + strings.Replace(stopEvent, "stop", "insufficient_system_resource", 1) + doneEvent, "again", ""},
}

func TestTextAsServersSendIt(t *testing.T) {
	for _, c := range textCases {
		t.Run(c.name, func(t *testing.T) {
			model, _ := replay(t, defaultModel, c.stream)
			m := ask(t, model, user("Hi")).Message
			equal(t, "text", m.Text, c.text)
			equal(t, "thinking", m.Thinking, c.thinking)
			equal(t, "calls", len(m.Calls), 0)
		})
	}
}

func TestLongLines(t *testing.T) {
	model, _ := replay(t, defaultModel, event(`{"content":"`+strings.Repeat("a", 1<<20)+`"}`)+doneEvent)
	equal(t, "length", len(ask(t, model, user("Hi")).Message.Text), 1<<20)

	model, _ = replay(t, defaultModel, event(`{"content":"`+strings.Repeat("a", maxEvent)+`"}`)+doneEvent)
	equal(t, "the failure of one past the limit, which is not asked for again", failureOf(t, model).Kind, Refused)
}

func TestUsageAsServersSendIt(t *testing.T) {
	for usage, want := range map[string]chat.Usage{
		`{"prompt_tokens":"10","completion_tokens":5.0,"cost":0}`:                                                        {InputTokens: 10, OutputTokens: 5},
		`{"prompt_tokens":10,"completion_tokens":5,"total_tokens":35,"cost_in_usd_ticks":5e9}`:                           {InputTokens: 10, OutputTokens: 25, Cost: 0.5},
		`{"prompt_tokens":10,"completion_tokens":5,"completion_tokens_details":{"reasoning_tokens":20},"cost":0.25}`:     {InputTokens: 10, OutputTokens: 25, ReasoningTokens: 20, Cost: 0.25},
		`{"prompt_tokens":10,"completion_tokens":5,"prompt_cache_hit_tokens":8,"prompt_tokens_details":null}`:            {InputTokens: 10, OutputTokens: 5, CacheReadTokens: 8, Unpriced: true},
		`{"prompt_tokens":1,"completion_tokens":1,"cost":1,"is_byok":true,"cost_details":{"upstream_inference_cost":2}}`: {InputTokens: 1, OutputTokens: 1, Cost: 3},
		`{"prompt_tokens":1,"completion_tokens":1,"cost":-1}`:                                                            {InputTokens: 1, OutputTokens: 1, Unpriced: true},
	} {
		running := `data: {"usage":{"prompt_tokens":10,"completion_tokens":1}}` + "\n\n"
		model, _ := replay(t, defaultModel, hi+running+stopEvent+`data: {"choices":[],"usage":`+usage+"}\n\n"+`data: {"usage":{"prompt_tokens":0}}`+"\n\n"+doneEvent)
		equal(t, usage, ask(t, model, user("Hi")).Usage, want)
	}
	model, _ := replay(t, defaultModel, hi+doneEvent)
	if u := ask(t, model, user(strings.Repeat("word", 1000))).Usage; u.InputTokens < 1000 || u.InputTokens > 1200 || u.OutputTokens != 1 {
		t.Errorf("missing counts were estimated as %+v", u)
	}
}

func TestOddIDsGoBackToTheirOwnModel(t *testing.T) {
	model, server := replay(t, "moonshotai/kimi-k3", callStream(`"id":"functions.read:0", | read | `+pathA))
	m := ask(t, model, user("Hi")).Message
	ask(t, model, user("Hi"), m, result(m.Calls[0], "done"))
	equal(t, "id", server.Requests()[1].Last().CallID, "functions.read:0")
}

func TestASignatureSentApartJoinsItsCall(t *testing.T) {
	const extra = `"extra_content":{"google":{"thought_signature":"s"}}`
	for _, delta := range []string{`{` + extra + `}`, `{"tool_calls":[{` + extra + `}]}`} {
		m, decoder, err := decodeStream(completions{}, strings.NewReader(strings.Replace(callStream(first+pathA), stopEvent, event(delta), 1)))
		equal(t, "error", err, nil)
		if encoded := string(completions{}.encode(m, decoder.state(), signsCalls)); len(m.Calls) != 1 || !strings.Contains(encoded, extra) {
			t.Errorf("%s gave %s", delta, encoded)
		}
	}
}

func decodeStream(f format, body io.Reader) (*chat.Message, decoder, error) {
	d := &draft{call: &call{emit: func(Delta) {}}, tools: testTools}
	decoder := f.decoder(d)
	err := readEvents(body, decoder, d)
	return d.message(), decoder, err
}

func TestClaudeGetsItsBlocksBackInOrder(t *testing.T) {
	blocks := []string{
		`{"signature":"s1","thinking":"Hm","type":"thinking"}`, `{"type":"text","text":"First"}`, `{"data":"x","type":"redacted_thinking"}`,
		`{"type":"tool_use","id":"a","name":"read","input":{"path":"a"}}`, `{"signature":"s2","thinking":"","type":"thinking"}`, `{"type":"text","text":"Then"}`,
	}
	var stream string
	for i, block := range slices.Concat(blocks, blocks[:1]) { // thinking that leads to nothing is dropped
		stream += fmt.Sprintf(`data: {"type":"content_block_start","index":%d,"content_block":%s}`+"\n\n"+`data: {"type":"content_block_stop"}`+"\n\n", i, block)
	}
	m, decoder, err := decodeStream(anthropic{}, strings.NewReader(stream+`data: {"type":"message_stop"}`))
	equal(t, "error", err, nil)
	equal(t, "content", string(anthropic{}.encode(m, decoder.state(), claude)), strings.Join(blocks, ","))
}

func TestReasoningDetailsAreJoinedByBlock(t *testing.T) {
	var stream string
	for _, piece := range []string{
		`{"type":"reasoning.text","index":0,"text":"a","format":"f"}`, `{"type":"reasoning.text","index":0,"text":"b","signature":null}`,
		`{"type":"reasoning.text","index":0,"signature":"s"}`, `{"type":"reasoning.text","index":0,"text":"c"}`,
		`{"type":"reasoning.encrypted","index":0,"data":"x"}`, `{"type":"reasoning.encrypted","index":0,"data":"y"}`,
	} {
		stream += event(`{"reasoning_details":[` + piece + `]}`)
	}
	_, decoder, err := decodeStream(completions{}, strings.NewReader(stream+hi+doneEvent))
	equal(t, "error", err, nil)
	equal(t, "state", string(decoder.state()), `{"details":[{"format":"f","index":0,"signature":"s","text":"ab","type":"reasoning.text"},`+
		`{"index":0,"text":"c","type":"reasoning.text"},{"data":"x","index":0,"type":"reasoning.encrypted"},{"data":"y","index":0,"type":"reasoning.encrypted"}]}`)
}

func TestProxiesThatSendAReplyWhole(t *testing.T) {
	const (
		message = `{"type":"message","content":[{"type":"output_text","text":"Hi"}]}`
		call    = `{"type":"function_call","call_id":"a","name":"time","arguments":"{}"}`
		whole   = `{"object":"response","status":"completed","output":[` + message + `,` + call + `],"usage":{"input_tokens":7}}`
		last    = `data: {"type":"response.completed","response":` + whole + "}\n\n"
		done    = `data: {"type":"response.output_item.done","item":`
	)
	for body, name := range map[string]string{
		whole: "openai-api/gpt-5",
		last:  "openai-api/gpt-5",
		done + message + "}\n\n" + done + call + "}\n\n" + last: "openai-api/gpt-5",
		`{"type":"message","content":[{"type":"text","text":"Hi"},{"type":"tool_use","id":"a","name":"time","input":{}}],` +
			`"stop_reason":"tool_use","usage":{"input_tokens":7}}`: "anthropic-api/claude-sonnet-5-5",
	} {
		model, _ := replay(t, name, body)
		reply := ask(t, model, user("Hi"))
		if m := reply.Message; m.Text != "Hi" || len(m.Calls) != 1 || m.Calls[0].Name != "time" || reply.Usage.InputTokens != 7 {
			t.Errorf("%s was read as %q, %s, %+v", body, m.Text, render(m.Calls), reply.Usage)
		}
	}
}

func TestAnAddressWithoutItsVersionIsNotTakenForAMissingModel(t *testing.T) {
	r, _ := serve(t, inTurn(fakemodel.Reply{Status: 404, Raw: `{"detail":"Not Found"}`}))
	_, err := modelOf(t, r, Config{Model: defaultModel}).Complete(t.Context(), []*chat.Message{user("Hi")}, func(Delta) {})
	if err == nil || !strings.Contains(err.Error(), "OPENROUTER_BASE_URL, which usually ends in /v1") {
		t.Errorf("got %v", err)
	}
}
