package cli

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/internal/cli/ui"
)

func newRoot() *cobra.Command {
	root := newApp(ui.New(nil, io.Discard, io.Discard)).root()
	root.InitDefaultCompletionCmd()
	return root
}

func readPage(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	castLine   = regexp.MustCompile(`(?m)(?:^|\| )cast (.*?)(?: +#.*)?$`)
	castSpan   = regexp.MustCompile("`cast ([a-z][^`]*)`")
)

func TestTheManualShowsOnlyCommandsThatParse(t *testing.T) {
	shown := 0
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		pages, _ := filepath.Glob("../../" + pattern)
		for _, page := range pages {
			text := readPage(t, page)
			check := func(matches [][]string, whole bool) {
				for _, match := range matches {
					shown++
					if err := parseOnly(match[1], whole); err != nil {
						t.Errorf("%s: cast %s: %v", page, match[1], err)
					}
				}
			}
			check(castSpan.FindAllStringSubmatch(text, -1), false)
			for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
				check(castLine.FindAllStringSubmatch(block[1], -1), true)
			}
		}
	}
	if shown < 50 {
		t.Errorf("only %d commands were found", shown)
	}
}

// parseOnly checks a command line without running it. One in a sentence need not be whole.
func parseOnly(line string, whole bool) error {
	words, err := shellquote.Split(strings.NewReplacer("[", "", "]", "").Replace(line))
	if err != nil {
		return err
	}
	cmd, words, err := newRoot().Find(words)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(words); err != nil {
		return err
	}
	use, args := strings.Fields(cmd.Use)[1:], cmd.Flags().Args()
	if least, _ := arity(use); len(args) < least && (!whole || cmd.Flags().Changed("url")) {
		return nil
	}
	return checkArity(use, args)
}

func TestTheManualListsEveryCommand(t *testing.T) {
	page := readPage(t, "../../docs/cli.md")
	for _, cmd := range newRoot().Commands() {
		if !regexp.MustCompile("`(cast )?" + cmd.Name() + "[ `]").MatchString(page) {
			t.Errorf("docs/cli.md lacks cast %s", cmd.Name())
		}
	}
}
