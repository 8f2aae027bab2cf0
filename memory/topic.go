package memory

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// Title is one line to show a session by: its name, or else its topic, or else its first words.
func (j *Journal) Title(ctx context.Context, s Session) (string, error) {
	if title := cmp.Or(s.Name, s.Topic); title != "" || s.Turns == 0 {
		return title, nil
	}
	first, err := j.FirstMessage(ctx, s.ID)
	return Headline(first), err
}

// Headline is the first words of a text, on one line.
func Headline(text string) string {
	return fmt.Sprintf("%.80s", strings.Join(strings.Fields(fmt.Sprintf("%.400s", text)), " "))
}

// FirstMessage returns the text that a session began with, if it has any. A damaged run has none, so that the
// session can still be listed.
func (j *Journal) FirstMessage(ctx context.Context, session string) (string, error) {
	encoded, found, err := db.One(context.WithoutCancel(ctx), j.db, db.Column[[]byte], `SELECT entries FROM journal
		WHERE seq = 0 AND run_id = (SELECT id FROM runs WHERE session_id = ? AND turn > 0 ORDER BY turn LIMIT 1)`, session)
	if !found {
		return "", err
	}
	var first []struct {
		Message struct {
			Text string `json:"text"`
		} `json:"message"`
	}
	if jsonx.Unmarshal(encoded, &first) != nil || len(first) == 0 {
		return "", nil
	}
	return first[0].Message.Text, nil
}

// SetTopic stores a session's topic, unless the session has been deleted since it was read. Its id may be another's by then.
func (j *Journal) SetTopic(s Session, topic string) error {
	return j.db.Write(func(tx *db.Tx) error {
		return tx.Exec(`UPDATE sessions SET topic = ? WHERE id = ? AND created_at = ?`, topic, s.ID, s.CreatedAt.UnixMicro())
	})
}
