package openai

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// FuzzResent holds a request that is decoded from a known opening against the same one decoded whole.
func FuzzResent(f *testing.F) {
	f.Add(`"user":"u",`, `,{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:a/b;base64,YQ=="}}]}],"stream":true}`)
	f.Add("", `,{"role":"assistant","tool_calls":[{"id":"a"}]},{"role":"tool","tool_call_id":"a","content":"yes"}],"messages":null}`)
	long := `"messages":[{"role":"user","content":"` + strings.Repeat("a", smallestOpening) + `"}`
	f.Fuzz(func(t *testing.T, before, after string) {
		var decoder resent
		_, _ = decoder.decode("", []byte("{"+before+long+"]}"))
		body := []byte("{" + before + long + after)
		var want request
		wantErr := jsonx.Unmarshal(body, &want)
		got, err := decoder.decode("", body)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && !reflect.DeepEqual(*got, want) {
			t.Fatalf("got %.40v and %v, want %.40v and %v", got, err, want, wantErr)
		}
		if _, err := readHistory("", want.Messages.all); err != nil && !fault.Is(err, fault.Invalid) {
			t.Fatal(err)
		}
	})
}
