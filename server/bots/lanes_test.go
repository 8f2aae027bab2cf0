package bots_test

import (
	"testing"

	"github.com/cast-runtime/cast/internal/fakechat"
)

func TestASlowFileHoldsUpOnlyItsOwnThread(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		if w.webhook || w.platform == "telegram" {
			return
		}
		r, held := w.connect(t, "", recall), make(chan struct{})
		slow := r.chat.Send(message{User: bob, Channel: w.channel(open), Mention: true, Text: "one", Files: []fakechat.File{{Name: "a.txt", Held: held}}})
		r.chat.Send(message{User: bob, Channel: w.channel(open), After: slow, Text: "two"})
		r.await(r.chat.Send(message{User: ann, Text: "meanwhile"}).Place, "[meanwhile]")
		var others []*fakechat.Sent
		for i := 0; i < 64 && w.platform == "slack"; i++ { // enough that some would share a lock, if threads did
			others = append(others, r.chat.Send(message{User: ann, Text: "other"}))
		}
		for _, sent := range others {
			r.await(sent.Place, "[other]")
		}
		close(held)
		r.await(slow.Place, "[one; two]")
	})
}
