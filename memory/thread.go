package memory

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"strings"

	"github.com/cast-runtime/cast/internal/db"
)

// ThreadKey names a conversation by what was said in it: the [Request.Thread] of its last run, and the answer
// to that. Clients often trim an answer.
func ThreadKey(owner, asked, answer string) string {
	sum := sha256.Sum256([]byte(owner + "\n" + asked + "\n" + strings.TrimSpace(answer)))
	return base64.RawURLEncoding.EncodeToString(sum[:18])
}

// threadKey lets a run that has been completed be found by its conversation.
func (r Run) threadKey() string {
	if asked := r.Request().Request.Thread; asked != "" && r.State() == Completed {
		return ThreadKey(r.Owner, asked, r.Answer())
	}
	return ""
}

// Place is a turn of a session.
type Place struct {
	Session string
	Turn    int
}

// Thread returns the latest run that ended the conversation with a [ThreadKey].
func (j *Journal) Thread(ctx context.Context, key string) (Place, bool, error) {
	return db.One(ctx, j.db, func(p *Place) []any { return []any{&p.Session, &p.Turn} },
		`SELECT session_id, turn FROM runs WHERE thread = ? ORDER BY id DESC LIMIT 1`, key)
}
