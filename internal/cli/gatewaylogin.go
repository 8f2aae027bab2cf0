package cli

import (
	"context"
	"errors"
	"time"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/clock"
)

// logIn waits for the browser, which also keeps up a server that was started for this command.
func (a *app) logIn(ctx context.Context, t *target, args []string) error {
	login, err := t.BeginLogin(ctx, args[0])
	if err != nil {
		return err
	}
	link := login.Link
	a.Notef("Log in to %s at this link, within 10 minutes:\n\n%s\n", ui.Bold(args[0]), link)
	stop := a.Progress("Waiting for the browser")
	for err == nil && login.Link == link {
		clock.Pause(ctx, 300*time.Millisecond) // if ctx has ended, the call says so
		login, err = t.GetLogin(ctx, args[0])
	}
	switch stop(); {
	case err != nil:
		return err
	case login.Error != "":
		return errors.New("the login failed: " + login.Error)
	case login.State != "connected" || login.Link != "":
		return errors.New("the link has ended unused, or a newer one has replaced it")
	}
	return a.Done(login, "Logged in to %s.", ui.Bold(args[0]))
}

func (a *app) logOut(ctx context.Context, t *target, args []string) error {
	if err := t.ClearLogin(ctx, args[0]); err != nil {
		return err
	}
	return a.Done(map[string]string{"server": args[0]}, "Forgot the login to %s.", ui.Bold(args[0]))
}

func (a *app) listLogins(ctx context.Context, t *target, _ []string) error {
	logins, err := items(t.ListLogins(ctx))
	if err != nil {
		return err
	}
	err = showList(a, logins, "No server of the agent's takes a login.", "SERVER LOGIN ISSUER RENEWS ERROR", func(l client.Login) []any {
		return []any{ui.Bold(l.Server), l.State, l.Issuer, l.Renews, l.Error}
	})
	for _, login := range logins {
		if login.State == "needed" && !a.JSON {
			a.Notef("Log in with: %s %s", t.hint("gateway login"), login.Server)
		}
	}
	return err
}
