package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

// anchors are those that GitHub gives a page's headings.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(block.ReplaceAllString(page, ""), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksLeadSomewhereAndToEveryPage(t *testing.T) {
	pages, linked := manual(t), map[string]bool{"../README.md": true}
	for path, text := range pages {
		for _, match := range link.FindAllStringSubmatch(block.ReplaceAllString(text, ""), -1) {
			target, anchor := path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
				linked[target] = true
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s: the link %s leads nowhere", path, match[0][1:])
			}
		}
	}
	for path := range pages {
		if !linked[path] {
			t.Errorf("no page links to %s", path)
		}
	}
}
