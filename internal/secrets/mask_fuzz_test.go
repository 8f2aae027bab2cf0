package secrets

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/cast-runtime/cast/internal/jsonx"
)

func TestMaskJSON(t *testing.T) {
	var m Masker
	for _, secret := range []string{"12345678", "pass/w&rd-é", "nsecret-value", "first line\nsecond"} {
		m.Add(secret)
	}
	for _, c := range []struct{ name, data, want string }{
		{"a bare number spares no other secret", `[12345678, "pass/w&rd-é"]`, `[12345678, "[secret]"]`},
		{"nor does an escape that reads like a secret's start", `["\nsecret-value","12345678"]`, `["\nsecret-value","[secret]"]`},
		{"as Go escapes it", `{"a":"pass/w\u0026rd-é"}`, `{"a":"[secret]"}`},
		{"as PHP escapes it, in a name", `{ "x pass\/w&rd-\u00e9" : 1.10 }`, `{ "x [secret]" : 1.10 }`},
		{"in JSON that a string holds", `["{\"key\":\"first line\\nsecond\"}"]`, `["{\"key\":\"[secret]\"}"]`},
		{"the rest keeps its bytes", `{"a" :"\u00e9\/"}`, `{"a" :"\u00e9\/"}`},
	} {
		if got := string(m.MaskJSON(jsonx.Raw(c.data))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

// FuzzMask checks that a secret is left neither in a text, nor in any string of some JSON.
func FuzzMask(f *testing.F) {
	f.Add("pass<word>", "a pass<word>b", `{"k":[1,"\n"]}`)
	f.Add("12345678", "1234123456785678", "12345678")
	f.Fuzz(func(t *testing.T, secret, around, other string) {
		if secret = strings.TrimSpace(secret); len(secret) < shortest || !utf8.ValidString(secret) || strings.ContainsAny(secret, "[]") {
			return
		}
		var m Masker
		m.Add(secret)
		if masked := m.Mask(around + secret + around); strings.Contains(masked, secret) {
			t.Fatalf("got %q", masked)
		}
		data, err := json.Marshal([]any{around + secret, json.RawMessage(other)})
		if err != nil {
			return
		}
		var decoded []json.RawMessage
		var first string
		masked := m.MaskJSON(data)
		if json.Unmarshal(masked, &decoded) != nil || json.Unmarshal(decoded[0], &first) != nil || strings.Contains(first, secret) {
			t.Fatalf("%s became %s", data, masked)
		}
	})
}
