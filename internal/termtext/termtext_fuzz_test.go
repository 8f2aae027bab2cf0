package termtext_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/termtext"
)

// FuzzClean checks that no control gets through, wherever a stream is split, and that harmless text is left alone.
func FuzzClean(f *testing.F) {
	f.Add("a\x1b]0;b\xc2", "\x9b2J\u202e\r\n\té")
	acts := func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) && !strings.ContainsRune("\u061c\u200e\u200f", r)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		text := strings.ToValidUTF8(first+second, "?")
		encoded := termtext.JSON(jsonx.AppendString(nil, text))
		for _, shown := range []string{termtext.Clean(first) + termtext.Clean(second), termtext.Line(first), encoded} {
			if !utf8.ValidString(shown) || strings.ContainsFunc(shown, acts) {
				t.Fatalf("it is shown as %q", shown)
			}
		}
		if !strings.ContainsFunc(text, acts) && termtext.Clean(text) != text {
			t.Fatalf("it became %q", termtext.Clean(text))
		}
		var decoded string
		if err := jsonx.Unmarshal([]byte(encoded), &decoded); err != nil || decoded != text {
			t.Fatalf("it is encoded as %q: %v", encoded, err)
		}
	})
}
