package engine

import (
	"encoding/base64"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cast-runtime/cast/internal/db"
)

const (
	// relayFor is how long a run's news is sent after a view last asked for it.
	relayFor = 5 * mirrorEvery
	// maxBulletin is the most text in one, with room for the rest.
	maxBulletin = (db.MaxNews - 100) * 3 / 4
)

// bulletin tells the views of a run how many entries are stored and gives, if it has text, a piece of the reply
// that follows them.
type bulletin struct {
	entries  int
	thinking bool
	// from is where text goes. At 0, the reply starts again.
	from int
	text []byte
}

func topicOf(run string) string { return "run " + run }

// The text is in base64, since a notification cannot carry every character.
func (b bulletin) String() string {
	return fmt.Sprintf("%d %t %d =%s", b.entries, b.thinking, b.from, base64.StdEncoding.EncodeToString(b.text))
}

func parseBulletin(news string) (b bulletin, err error) {
	numbers, text, _ := strings.Cut(news, " =")
	if _, err = fmt.Sscanf(numbers, "%d %t %d", &b.entries, &b.thinking, &b.from); err == nil {
		b.text, err = base64.StdEncoding.DecodeString(text)
	}
	return b, err
}

// relayer is a follower for the views on other replicas. A run has one only while some view asks.
type relayer struct {
	// The run's lock guards these.
	wantedUntil time.Time
	again       bool

	entries        int
	text, thinking string
}

func (r *Run) startRelaying(again bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.relayer == nil {
		r.relayer = &relayer{}
		go r.relayNews(r.relayer)
	}
	r.relayer.wantedUntil = time.Now().Add(relayFor)
	if again {
		r.relayer.again = true
		r.grew.fire()
	}
}

// relayNews may fail to send any bulletin, since a view notices a gap, and reads the journal by itself as well.
func (r *Run) relayNews(sent *relayer) {
	idle := time.NewTicker(relayFor)
	defer idle.Stop()
	for {
		r.mu.Lock()
		if time.Now().After(sent.wantedUntil) || r.engine.stopping.Err() != nil {
			r.relayer = nil
			r.mu.Unlock()
			return
		}
		if sent.again {
			sent.again, sent.entries = false, 0
		}
		run, text, thinking, grew, moved := r.log.Run(), r.text.String(), r.thinking.String(), r.grew.next(), r.moved.next()
		r.mu.Unlock()

		if len(run.Entries) != sent.entries && r.log.Commit() == nil {
			sent.entries, sent.text, sent.thinking = len(run.Entries), "", ""
			r.send(bulletin{entries: sent.entries})
		}
		if run.State().Finished() {
			r.mu.Lock()
			r.relayer = nil
			r.mu.Unlock()
			return
		}
		if len(run.Entries) == sent.entries {
			sent.thinking = r.sendDraft(bulletin{entries: sent.entries, thinking: true}, sent.thinking, thinking)
			sent.text = r.sendDraft(bulletin{entries: sent.entries}, sent.text, text)
		}
		select {
		case <-grew:
		case <-moved:
		case <-idle.C:
		case <-r.engine.stopping.Done():
		}
	}
}

// sendDraft sends what a draft has that was not sent, and returns the draft.
func (r *Run) sendDraft(b bulletin, sent, draft string) string {
	if strings.HasPrefix(draft, sent) {
		b.from = len(sent)
	}
	for ; b.from < len(draft); b.from += len(b.text) {
		end := min(b.from+maxBulletin, len(draft))
		for end < len(draft) && end > b.from+1 && !utf8.RuneStart(draft[end]) { // a view shows each piece as it comes
			end--
		}
		b.text = []byte(draft[b.from:end])
		r.send(b)
	}
	return draft
}

func (r *Run) send(b bulletin) {
	_ = r.engine.Journal.DB().Tell(r.engine.stopping, topicOf(r.ID), b.String())
}
