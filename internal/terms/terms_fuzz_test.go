package terms

import (
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// FuzzTerms checks that a short text finds itself, and that no term has a character that a search could take for syntax.
func FuzzTerms(f *testing.F) {
	f.Add(`Baking "Straße" NEAR/2 東京タワー ｆｕｌｌ* é`)
	odd := func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }
	f.Fuzz(func(t *testing.T, text string) {
		indexed := Of(text)
		for _, term := range OfQuery(text) {
			if term == "" || !utf8.ValidString(term) || strings.ContainsFunc(term, odd) || len(text) <= 2*queryEnd && !slices.Contains(indexed, term) {
				t.Fatalf("it is searched by %q, and indexed by %q", term, indexed)
			}
		}
	})
}
