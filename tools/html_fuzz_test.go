package tools

import (
	"html"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzReadable checks that any page gives valid text, and that a paragraph's words come through whatever follows it.
func FuzzReadable(f *testing.F) {
	f.Add("a <b> & c", `<base href="/d/"><ul><li><a href="e"><h2>f</h2></a></ul><pre> g</pre><script/><td>é<svg>`)
	base := &url.URL{Scheme: "https", Host: "example.com"}
	f.Fuzz(func(t *testing.T, words, rest string) {
		if !utf8.ValidString(words+" "+rest) || strings.Contains(words, "\x00") {
			return
		}
		got := readable("<p>"+html.EscapeString(words)+"</p>"+rest, base)
		if !utf8.ValidString(got) || !strings.HasPrefix(got, strings.Join(strings.Fields(words), " ")) {
			t.Fatalf("got %q", got)
		}
	})
}
