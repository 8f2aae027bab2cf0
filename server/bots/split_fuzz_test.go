package bots

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// FuzzSplit checks that each piece fits a post and closes its code, and that the pieces have all of the text in order.
func FuzzSplit(f *testing.F) {
	f.Add("See 😀:\n```go\nif ready {\n\tstart(engine)\n\tdrive(away)\n}\n```\nDone.", uint8(0))
	f.Fuzz(func(t *testing.T, text string, room uint8) {
		text = strings.ToValidUTF8(text, "?")
		traits := Traits{MaxText: 40 + int(room), Weigh: utf16.RuneLen}
		pieces := traits.split(text)
		for _, piece := range pieces {
			if len(utf16.Encode([]rune(piece))) > traits.MaxText || !utf8.ValidString(piece) || strings.TrimSpace(piece) == "" || openFence(piece) != "" {
				t.Fatalf("it has the piece %q", piece)
			}
		}
		rest := strings.Join(pieces, "")
		for _, r := range text {
			if unicode.IsSpace(r) || r == '`' {
				continue
			}
			var found bool
			if _, rest, found = strings.Cut(rest, string(r)); !found {
				t.Fatalf("%q is lost from %q", r, pieces)
			}
		}
	})
}
