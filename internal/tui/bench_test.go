package tui

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// writer answers a number with that many tokens, in paragraphs, and anything else with only the word that ends each answer.
func writer(r *fakemodel.Request) (reply fakemodel.Reply) {
	tokens, _ := strconv.Atoi(r.LastUser())
	for i := range tokens {
		if reply.Chunks = append(reply.Chunks, fmt.Sprintf("w%d ", i%997)); i%80 == 79 {
			reply.Chunks[i] = "end.\n\n"
		}
	}
	reply.Text = "Finished."
	return reply
}

// BenchmarkChat goes from opening the chat, on a real server, to the end of the answer on the screen.
func BenchmarkChat(b *testing.B) {
	agent := casttest.Start(b, casttest.Options{Config: "  context_window: 4000000\n", Script: writer})
	run := func(name string, options Options, act func(*terminal)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				term := chatWith(b, agent, options)
				act(term)
				term.sees("Finished.")
				term.rests()
			}
		})
	}
	for _, size := range []int{20, 1_000_000} {
		run(fmt.Sprintf("message/%d_bytes", size), Options{}, func(term *terminal) {
			term.handle(tea.PasteMsg{Content: strings.Repeat("A line of a paste.\n", size/19)})
			term.press(tea.KeyEnter)
		})
	}
	for _, tokens := range []int{20, 20_000} {
		run(fmt.Sprintf("reply/%d_tokens", tokens), Options{}, func(term *terminal) { term.enters(fmt.Sprint(tokens)) })
	}
	for _, turns := range []int{2, 5000} {
		var messages []casttest.Object
		for range turns {
			messages = append(messages, casttest.Object{"role": "user", "text": "Why?"}, casttest.Object{"role": "assistant", "text": "It is **so**."})
		}
		messages[len(messages)-1]["text"] = "Finished."
		session := agent.Admin.Must(201, "POST", "/admin/sessions/import?owner=admin", casttest.Object{"messages": messages}).Get("id").Str
		run(fmt.Sprintf("resume/%d_turns", turns), Options{Session: session}, func(*terminal) {})
	}
}
