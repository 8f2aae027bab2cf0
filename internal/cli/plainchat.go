package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/wording"
)

// plainChat takes each line of input as a message. It fails at the end if any run did.
func (a *app) plainChat(ctx context.Context, t *target, session string) error {
	if a.Interactive() {
		a.Notef("%s", ui.Dim("Chatting with "+t.name+". Ctrl-D ends it."))
	}
	for failed := 0; ; {
		line, err := a.ReadLine(ctx, "> ")
		switch line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")); {
		case errors.Is(err, io.EOF) || line == "/quit" || line == "/exit":
			if failed > 0 && !a.Interactive() {
				return errors.New(wording.Count(failed, "message") + " failed")
			}
			return nil
		case err != nil:
			return err
		case line == "":
			continue
		}
		turn := turn{app: a, to: t, out: artifactsDir, events: a.JSON}
		result, err := turn.send(ctx, client.Query{Prompt: line, Session: session})
		if err != nil {
			return err
		}
		session = result.Session
		if err := turn.conclude(ctx, result); err != nil {
			failed++
			a.showError(err)
		}
	}
}
