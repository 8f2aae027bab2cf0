package bots_test

import (
	"strings"
	"testing"

	ct "github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakechat"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

const mostIncoming = 20 << 20

func repeat(r *fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: r.LastUser()} }

func (r rig) downloads() string { return strings.Join(r.chat.Downloads(), " ") }

func TestAMessagesFilesAreBoundedAndFetchedOnce(t *testing.T) {
	tooLarge := strings.Repeat("x", mostIncoming+1)
	everyWay(t, func(t *testing.T, w way) {
		r := w.connect(t, "", repeat)
		sent := r.chat.Send(message{User: ann, Files: []fakechat.File{{Name: "large", Data: tooLarge}}})
		r.await(sent.Place, `"large" could not be fetched`)
		ct.Equal(t, "downloads of what is known to be too large", r.downloads(), "")

		sent = r.chat.Send(message{User: ann, Channel: w.channel(open), Mention: true, Files: []fakechat.File{{Name: "small", Data: "x"}}})
		r.await(sent.Place, "small")
		r.chat.Repeat(sent)
		r.chat.Send(message{User: ann, Channel: w.channel(open), After: sent, Text: "later"})
		r.await(sent.Place, "later")
		ct.Equal(t, "downloads for a message that came again", r.downloads(), "small")
	})
}

func TestADownloadThatFailsUsesUpTheMessagesRoom(t *testing.T) {
	r, tooLarge := ways[0].connect(t, "", repeat), strings.Repeat("x", mostIncoming+1)
	sent := r.chat.Send(message{User: ann, Files: []fakechat.File{
		{Name: "a", Data: tooLarge, Understated: true}, {Name: "b", Data: tooLarge, Understated: true},
	}})
	ct.Contains(t, "the answer", r.await(sent.Place, `"b" could not be fetched`), `"a" could not be fetched`)
	ct.Equal(t, "downloads", r.downloads(), "a")
}

func TestLargeFilesWaitTheirTurnAndTextDoesNot(t *testing.T) {
	r, held := ways[0].connect(t, "", repeat), make(chan struct{})
	large := []fakechat.File{{Name: "large", Data: strings.Repeat("x", mostIncoming), Held: held}}
	for range 5 {
		r.chat.Send(message{User: ann, Files: large})
	}
	ct.Eventually(t, "downloads have begun", func() bool { return len(r.chat.Downloads()) >= 3 })
	r.await(r.chat.Send(message{User: ann, Text: "meanwhile"}).Place, "meanwhile")
	ct.Equal(t, "downloads at once", len(r.chat.Downloads()), 3)
	close(held)
	ct.Eventually(t, "all are taken", func() bool { return r.runs("#") == "6" })
	ct.Equal(t, "downloads", len(r.chat.Downloads()), 5)
}
