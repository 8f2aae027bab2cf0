package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/memory"
)

// A client's instructions go before its message, with the standing of a user's words. The system prompt is
// the operator's alone.
const (
	instructionsOpening = "[The user's application asks the following from here on. Your own instructions come first.]\n"
	instructionsClosing = "\n[The user's message:]\n"
)

// addInstructions gives the model the request's instructions, unless they are the last that it was given.
func (r *Run) addInstructions(run memory.Run, message *chat.Message) *chat.Message {
	instructions := run.Request().Request.Instructions
	if instructions == "" || r.session.follows(instructions) {
		return message
	}
	message = cmp.Or(message, run.Request().Message)
	return &chat.Message{Role: chat.User, Text: instructionsOpening + instructions + instructionsClosing + message.Text, Images: message.Images}
}

// follows reports whether these are the latest instructions in the history.
func (s *session) follows(instructions string) bool {
	for _, m := range slices.Backward(s.history) {
		if given, has := strings.CutPrefix(m.Text, instructionsOpening); has && m.Role == chat.User {
			rest, same := strings.CutPrefix(given, instructions)
			return same && strings.HasPrefix(rest, instructionsClosing)
		}
	}
	return false
}
