package cli

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
)

// oneSessionCommand makes a command that takes [AGENT] SESSION. With no agent, all local ones are searched.
func (a *app) oneSessionCommand(use, short string, run func(context.Context, *target, client.Session, []string) error) *cobra.Command {
	words := strings.Fields(use)[2:]
	cmd := command(use, short, nil)
	cmd.ValidArgsFunction = a.completeAgent
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx, name := cmd.Context(), ""
		if len(args) > len(words) && a.url == "" {
			name, args = args[0], args[1:]
		}
		if err := checkArity(words, args); err != nil {
			return err
		}
		if name == "" && !a.given() {
			if name, err = a.agentOfSession(ctx, args[0]); err != nil {
				return ran(err)
			}
		}
		return ran(a.with(ctx, name, func(t *target) error {
			found, err := findSessions(ctx, t, args[0])
			if err != nil {
				return err
			}
			if len(found) != 1 {
				return notOneSession(args[0], len(found), t.hint("session list"))
			}
			return run(ctx, t, found[0], args[1:])
		}))
	}
	return cmd
}

func notOneSession(typed string, n int, list string) error {
	if n == 0 {
		return fmt.Errorf("there is no session %q: see %s", typed, list)
	}
	return fmt.Errorf("%q matches %d sessions: give the agent, and an id from %s", typed, n, list)
}

func (a *app) agentOfSession(ctx context.Context, typed string) (name string, _ error) {
	n := 0
	err := a.each(ctx, func(t *target) error {
		found, err := findSessions(ctx, t, typed)
		if n += len(found); len(found) > 0 {
			name = t.name
		}
		return err
	})
	if err == nil && n != 1 {
		err = notOneSession(typed, n, "cast session list")
	}
	return name, err
}

func sessionPages(ctx context.Context, t *target, filter client.ListSessionsOptions) func(string) (client.SessionPage, error) {
	return func(cursor string) (client.SessionPage, error) {
		filter.Cursor = cursor
		return t.ListSessions(ctx, &filter)
	}
}

// findSessions tries the id, the name and then the id's end.
func findSessions(ctx context.Context, t *target, typed string) ([]client.Session, error) {
	if typed == "" {
		return nil, nil
	}
	switch s, err := t.GetSession(ctx, typed, &client.GetSessionOptions{Last: 1}); {
	case err == nil:
		return []client.Session{{
			ID: s.ID, Name: s.Name, Topic: s.Topic, Title: s.Title, Owner: s.Owner, User: s.User,
			Turns: s.Turns, CreatedAt: s.CreatedAt, ActiveAt: s.ActiveAt,
		}}, nil
	case hasStatus(err, http.StatusForbidden): // a token that can only chat knows its sessions by id
		return []client.Session{{ID: typed}}, nil
	case !hasStatus(err, http.StatusNotFound):
		return nil, err
	}
	if named, err := all(sessionPages(ctx, t, client.ListSessionsOptions{Name: typed})); err != nil || len(named) > 0 || !mayBeID(typed) {
		return named, err
	}
	return all(sessionPages(ctx, t, client.ListSessionsOptions{IDEnd: typed}))
}

// sessionToGoOn returns the id of the session that was meant or, if there is none, the id for a new one.
func sessionToGoOn(ctx context.Context, t *target, typed string) (string, error) {
	switch found, err := findSessions(ctx, t, typed); {
	case err != nil || len(found) == 0:
		return typed, err
	case len(found) > 1:
		return "", notOneSession(typed, len(found), t.hint("session list"))
	default:
		return found[0].ID, nil
	}
}
