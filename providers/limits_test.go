package providers

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// numbered repeats a piece, in which # stands for its number.
func numbered(piece string, times int) string {
	var all strings.Builder
	for i := range times {
		all.WriteString(strings.ReplaceAll(piece, "#", fmt.Sprint(i)))
	}
	return all.String()
}

func TestAllThatAReplyKeepsIsBounded(t *testing.T) {
	const claude, gpt = "anthropic-api/claude-haiku-5-5", "openai-api/o3"
	mib := `"` + strings.Repeat("a", 1<<20) + `#"`
	item := func(members string) string {
		return `data: {"type":"response.output_item.done","item":{` + members + "}}\n\n"
	}
	for name, c := range map[string]struct{ model, piece string }{
		"names":           {defaultModel, event(`{"tool_calls":[{"index":#,"function":{"name":` + mib + `}}]}`)},
		"ids":             {defaultModel, event(`{"tool_calls":[{"index":#,"id":` + mib + `}]}`)},
		"extras":          {defaultModel, event(`{"tool_calls":[{"index":#,"id":"#","extra_content":` + mib + `}]}`)},
		"a detail's text": {defaultModel, event(`{"reasoning_details":[{"type":"reasoning.text","text":` + mib + `}]}`)},
		"its members":     {defaultModel, event(`{"reasoning_details":[{"type":"reasoning.text","#":[` + strings.Repeat("{},", 20_000) + `{}]}]}`)},
		"empty details":   {defaultModel, event(`{"reasoning_details":[` + strings.Repeat("{},", 20_000) + `{}]}`)},
		"a signature":     {claude, `data: {"type":"content_block_delta","delta":{"signature":` + mib + "}}\n\n"},
		"redacted blocks": {claude, `data: {"type":"content_block_start","content_block":{"type":"redacted_thinking","data":` + mib + "}}\n\n" + `data: {"type":"content_block_stop"}` + "\n\n"},
		"reasoning items": {gpt, item(`"type":"reasoning","encrypted_content":` + mib)},
		"phases":          {gpt, item(`"type":"message","content":"(#)","phase":` + mib)},
	} {
		t.Run(name, func(t *testing.T) {
			model, _ := replay(t, c.model, numbered(c.piece, 17))
			equal(t, "the limit is named", strings.Contains(failureOf(t, model).Message, "16 MiB"), true)
		})
	}
}

// Servers repeat a call's id and name, and a detail's members, in every piece.
func TestWhatIsRepeatedCountsOnce(t *testing.T) {
	mib := `"` + strings.Repeat("a", 1<<20) + `"`
	model, _ := replay(t, defaultModel, numbered(event(`{"reasoning_details":[{"type":"reasoning.text","text":"a","id":`+mib+`}],`+
		`"tool_calls":[{"id":"a","function":{"name":"time"},"extra_content":`+mib+`}]}`), 17)+doneEvent)
	equal(t, "calls", render(ask(t, model, user("Hi")).Message.Calls), "time{}")
}

// Copying all that came before for each piece would take minutes.
func TestManyPiecesAreJoinedOnce(t *testing.T) {
	word := strings.Repeat("a", 50)
	model, _ := replay(t, defaultModel, event(`{"content":[`+strings.Repeat(`{"text":"`+word+`"},`, 200_000)+`{}]}`)+doneEvent)
	equal(t, "length", len(ask(t, model, user("Hi")).Message.Text), 200_000*len(word))

	var d draft
	for i := range 10_000 {
		equal(t, "error", d.addCall(callPiece{name: fmt.Sprint(i)}), nil)
	}
	equal(t, "a name has stopped growing", len(d.calls[0].name) < 2048, true)
}

func TestAListOfModelsIsBounded(t *testing.T) {
	for more, want := range map[string]string{
		strings.Repeat("{},", 500_000):               "[]",
		strings.Repeat(" ", 16<<20):                  "[]",
		`{"id":"` + strings.Repeat("b", 257) + `"},`: "[a]",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"data":[`+more+`{"id":"a"}]}`)
		}))
		t.Cleanup(server.Close)
		r := registryWith(t, variablesFor(server.URL))
		e, _ := r.endpoint(&services[0])
		equal(t, "models", fmt.Sprintf("%.9s", r.modelIDs(t.Context(), &e)), want)
	}
}
