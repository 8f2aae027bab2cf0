package notes

import (
	"regexp"
	"strings"
	"sync"
)

// opening matches the start of a request to remember. Its group is set for the forms without a colon.
var opening = sync.OnceValue(func() *regexp.Regexp {
	const chinese, japanese = `[请請]?(?:[帮幫]我)?[记記]住`, `(?:覚|憶|おぼ)えて(?:おいて|いて|て)?(?:ください|下さい|ね)?`
	return regexp.MustCompile(`(?i)^(?:(?:please|also|and|ok|okay),?\s+){0,2}` +
		`(?:(?:remember(?:\s+th(?:is|at))?(?:\s+permanently)?|` + chinese + `|` + japanese + `)[\s\x{3000}]*[:：]|` +
		`(remember\s+that(?:,?\s|[，、\x{3000}])|(?:` + chinese + `|` + japanese + `)[,，、]))`)
})

// reminiscence matches what follows "remember that" when it points at an occasion.
var reminiscence = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:one )?(?:time|day|night) (?:when|we|i|you)\b`)
})

// Requested returns what a message asks to have remembered, if it starts with "remember:" or
// "remember that" and is not a question.
func Requested(message string) (text string, asked bool) {
	const longestOpening = 64
	message = strings.TrimLeft(message, " \t\r\n\uFEFF\u00A0\u3000")
	head := message[:min(len(message), longestOpening)]
	// Nearly every message ends here, without the cost of a pattern.
	if !strings.ContainsAny(head, ":：") && !strings.Contains(head, "住") && !strings.Contains(head, "えて") &&
		!strings.Contains(strings.ToLower(head), "remember") {
		return "", false
	}
	match := opening().FindStringSubmatchIndex(head)
	if match == nil {
		return "", false
	}
	text = strings.TrimSpace(message[match[1]:])
	if match[2] >= 0 {
		if reminiscence().MatchString(text) {
			return "", false
		}
		text = beforeQuestion(text)
	}
	return text, text != ""
}

// beforeQuestion returns the sentences that come before the first question.
func beforeQuestion(text string) string {
	end := 0
	for i, r := range text {
		// A mark within a word, as in an address, ends nothing.
		closes := i+1 == len(text) || strings.IndexByte(" \t\r\n?!\"')", text[min(i+1, len(text)-1)]) >= 0
		switch {
		case r == '？' || r == '?' && closes:
			return strings.TrimSpace(text[:end])
		case r == '。' || r == '！' || r == '\n':
			end = i + len(string(r))
		case (r == '.' || r == '!') && closes && !trailsOff(text[:i], text[i+1:]):
			end = i + 1
		}
	}
	return text
}

// trailsOff reports whether the mark between two texts is part of an ellipsis, of "!?" or of a title such as "Dr.".
func trailsOff(before, after string) bool {
	before = before[max(0, len(before)-len(" Mrs")):] // a word can be as long as the message
	switch before[strings.LastIndexByte(before, ' ')+1:] {
	case "Mr", "Mrs", "Ms", "Dr", "St", "e.g", "i.e", "vs":
		return true
	}
	return strings.HasSuffix(before, ".") || strings.HasPrefix(after, "?")
}
