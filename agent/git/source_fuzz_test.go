package git

import (
	"net/url"
	"strings"
	"testing"
)

// FuzzParseSource checks that what is pasted is kept as it is, or else leads to GitHub and to a place that it names.
func FuzzParseSource(f *testing.F) {
	for _, seed := range []string{"acme/skills@v1", "https://github.com/acme/skills/blob/main/a/SKILL.md", " git@example.com:a/b.git"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		source := ParseSource(text)
		if source == (Source{URL: strings.TrimSpace(text)}) {
			return
		}
		address, err := url.Parse(source.URL)
		if err != nil || address.Host != "github.com" || address.User != nil {
			t.Fatalf("got %+v", source)
		}
		for _, part := range []string{strings.TrimSuffix(address.Path[1:], ".git"), source.Ref, source.Folder} {
			if !strings.Contains(text, part) {
				t.Fatalf("got %+v", source)
			}
		}
	})
}
