package openai

import (
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/cast-runtime/cast/internal/jsonx"
)

func TestAResentHistoryIsReadAsAFreshOneIs(t *testing.T) {
	long := `{"role":"user","content":"` + strings.Repeat("a", smallestOpening) + `"}`
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "piece") }
		var decoder resent
		sent := pick(`{"messages":[`, ` {"user":"u", "messages" : [ `, `{"messages":[{"role":"tool"}],"messages":[`) + long
		for range 8 {
			more := pick("", `,{"role":"assistant","content":"]"}`, ` , {"role":"system","content":[{"type":"text","text":"é"}]}`,
				`,{"role":"user","content":"b"}`, `,null`, `,{"content":5}`, `,`, `{}`)
			body := []byte(sent + more + pick("]}", "]}", "\n ]\n}", `],"stream":true,"user":"v"}`, `],"messages":[{"role":"user"}]}`, `],"messages":null}`, "]"))
			var want request
			wantErr := jsonx.Unmarshal(body, &want)
			got, err := decoder.decode("", body)
			clear(body) // as the next request would overwrite it
			if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && !reflect.DeepEqual(*got, want) {
				t.Fatalf("got %.40v and %v, want %.40v and %v", got, err, want, wantErr)
			}
			if err == nil {
				_, _ = readHistory("", got.Messages.all) // which must leave them as they are
				sent += more
			}
		}
	})
}

func TestOnlyWhatIsNewIsDecoded(t *testing.T) {
	sent := "{\"messages\": [\n" + strings.Repeat(`{"role":"user","content":"Hello"},`, 500) + "{}"
	var decoder resent
	allocations := testing.AllocsPerRun(3, func() {
		sent += ",\n{}"
		if _, err := decoder.decode("", []byte(sent+"\n]}")); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 100 {
		t.Errorf("a turn after 500 messages takes %v allocations", allocations)
	}
}
