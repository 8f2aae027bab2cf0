package main

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

const (
	greeting = "Hello"
	// question starts each message of a stored conversation.
	question = "Question"
	// summary is what a compaction makes of it.
	summary = "There were many questions."
)

// play is the model. It goes by the first word of the message, and otherwise makes the calls that are in it.
func play(r *fakemodel.Request) fakemodel.Reply {
	verb, rest, _ := strings.Cut(r.LastUser(), " ")
	n, _ := strconv.Atoi(rest) // for the words that take a count
	switch results := r.Results(); {
	case strings.HasPrefix(r.System, "Summarise the transcript"):
		return fakemodel.Reply{Text: summary}
	case verb == "Recap":
		return fakemodel.Reply{Text: r.Messages[slices.IndexFunc(r.Messages, func(m fakemodel.Message) bool { return m.Role == "assistant" })].Text}
	case verb == greeting:
		return fakemodel.Reply{Text: "Hello to you."}
	case verb == "Weigh":
		return fakemodel.Reply{Text: weigh(rest)}
	case verb == "Write":
		return fakemodel.Reply{Chunks: words(n)}
	case verb == "Tabulate":
		return fakemodel.Reply{Chunks: table(n)}
	case verb == "Count":
		return fakemodel.Reply{Text: counted(countQuestions(r.Messages))}
	case verb == "Add":
		return fakemodel.Reply{Text: `{"sum": 42}`}
	case verb == "Use" && len(results) == 0 && !r.Offers(rest):
		return fakemodel.Use("search_tools", fmt.Sprintf(`{"query": %q}`, rest))
	case verb == "Use" && len(results) == 0:
		return fakemodel.Use(rest, "{}")
	case verb == "Use" && len(results) == 1 && !r.Offers(rest):
		return fakemodel.Use("call_tool", fmt.Sprintf(`{"name": %q, "arguments": {}}`, rest))
	case verb == "Use":
		return fakemodel.Reply{Text: r.Last().Text}
	}
	return ct.Obedient(r)
}

// weigh proves that a text has come whole.
func weigh(text string) string {
	return fmt.Sprintf("That is %d bytes, with the checksum %x.", len(text), crc32.ChecksumIEEE([]byte(text)))
}

func counted(questions int) string { return fmt.Sprintf("You have asked %d questions.", questions) }

func countQuestions(messages []fakemodel.Message) (n int) {
	for _, m := range messages {
		if strings.HasPrefix(m.Text, question) {
			n++
		}
	}
	return n
}

// words are n tokens of text, in paragraphs.
func words(n int) []string {
	all := make([]string, n)
	for i := range all {
		if all[i] = fmt.Sprintf("w%d ", i%997); i%80 == 79 {
			all[i] = "end.\n\n"
		}
	}
	return all
}

const rowTokens = 10

// table is n tokens of a Markdown table.
func table(n int) []string {
	all := []string{"| Name | Count | Note |\n|---|--:|---|\n"}
	for i := range n / rowTokens {
		all = append(all, "| ", "row", fmt.Sprint(i+1), " | ", fmt.Sprint(i*37%1000), " | ", "**", "fine", "**", " |\n")
	}
	return all
}

// prose is a text of that many bytes.
func prose(size int) string { return strings.Join(words(size/3+1), "")[:size-1] + "." }
