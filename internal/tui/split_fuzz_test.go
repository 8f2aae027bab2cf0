package tui

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/cast-runtime/cast/internal/jsonx"
)

// FuzzSeam checks that a seam lies between two characters, and stays one as more of the reply comes.
func FuzzSeam(f *testing.F) {
	f.Add("- a\n\n| b |\n|---|\n```go\né\n", "```\n\nc\n", uint8(30))
	f.Add("é😀", "", uint8(255))
	f.Fuzz(func(t *testing.T, text, more string, repeats uint8) {
		text = strings.Repeat(strings.ToValidUTF8(text, "?"), 1+2*int(repeats))
		found := findSeam("", text)
		if found.at > len(text) || !utf8.ValidString(text[:found.at]) {
			t.Fatalf("got %+v", found)
		}
		if later := findSeam("", text+more); found.at > 0 && later != found {
			t.Fatalf("got %+v, and then %+v", found, later)
		}
	})
}

// FuzzArguments checks that whoever approves a call is shown each of its arguments.
func FuzzArguments(f *testing.F) {
	f.Add(`{"command":"a\nb","n":[1]}`)
	f.Add(`{"a":1,"a":2}`)
	f.Fuzz(func(t *testing.T, raw string) {
		var members map[string]jsonx.Raw
		shown := parseArguments(jsonx.Raw(raw))
		if jsonx.Unmarshal([]byte(raw), &members) != nil || len(shown) == 1 && shown[0] == (argument{value: raw}) {
			return
		}
		for _, a := range shown {
			want := string(members[a.name])
			if members[a.name].Kind() == '"' {
				_ = jsonx.Unmarshal(members[a.name], &want)
			}
			if delete(members, a.name); a.value != want {
				t.Fatalf("%q is shown as %q", want, a.value)
			}
		}
		if len(members) > 0 {
			t.Fatalf("%s is not shown", members)
		}
	})
}
