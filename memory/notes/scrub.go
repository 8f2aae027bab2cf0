package notes

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/cast-runtime/cast/internal/secrets"
)

// keyShapes matches the keys that services issue. What a group captures is not part of the key. Each takes in
// the rest of its word, which would otherwise be searched again for every key in it.
var keyShapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`\b(?:sk-or-v1-|sk-ant-|sk-proj-|do[opr]_v1_)[\w-]{4,}`,
		`\b(?:sk-|xai-|glpat-|xox[a-z]-|xapp-|AIza|github_pat_|gh[pousr]_|[sr]k_(?:live|test)_|whsec_)[\w-]{16,}`,
		`\b(?:gsk|hf|npm|e2b|cast)_[A-Za-z0-9]{26,}[\w-]*`,
		`\bA[KS]IA[A-Z0-9]{16}\b[\w-]*`,
		`\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`, // a JSON Web Token
		`\b\d{8,12}:AA[\w-]{30,}`,           // a Telegram bot's
		`(\b[Bb]earer )[\w.~+/=-]{20,}`,
		`(://[^\s:/@]*:)[^\s/]+(@)`, // the password in an address
	}, "|"))
})

// privateKey looks for the end of a key only as far as the next five hyphens, so that no text is searched twice.
var privateKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?:-{0,4}[^-])*-{5,}END [A-Z ]*-----|(?:\s*[A-Za-z0-9+/=]{20,})*)`)
})

// Scrub hides the secrets that the server knows, and whatever has the shape of a key.
func (s *Store) Scrub(text string) string {
	text = s.masker.Mask(text)
	if strings.Contains(text, "PRIVATE KEY") {
		text = privateKey().ReplaceAllString(text, secrets.Masked)
	}
	var scrubbed strings.Builder
	for line := range strings.Lines(text) {
		if mayHoldKey(line) {
			line = keyShapes().ReplaceAllString(line, "${1}${2}"+secrets.Masked+"${3}")
		}
		scrubbed.WriteString(line)
	}
	return scrubbed.String()
}

// mayHoldKey spares most prose the pattern, which is slow: no key is as short as an ordinary word.
func mayHoldKey(line string) bool {
	const shortestKey = 11
	run := 0
	for _, c := range []byte(line) {
		if run++; c <= ' ' || c > '~' {
			run = 0
		} else if run >= shortestKey {
			return true
		}
	}
	return false
}

// Line makes text one line that is safe to store and to print: valid, scrubbed, and without control characters.
func (s *Store) Line(text string) string { return s.Scrub(oneLine(s.masker.Mask(text))) }

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || r == '\uFEFF'
	}), " ")
}
