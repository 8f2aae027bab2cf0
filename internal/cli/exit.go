package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
	exitUnread      = 141 // what a shell gives for a death by SIGPIPE
)

// usageError says that the command line is wrong.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// runError marks an error as a command's own. Any other is cobra's, and so about the command line.
type runError struct{ error }

func (e runError) Unwrap() error { return e.error }

func ran(err error) error {
	if err == nil {
		return nil
	}
	return runError{err}
}

// report tells of a failure on standard error, and returns the exit code.
func (a *app) report(ctx context.Context, err error) int {
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		if err := besides(err, isCanceled); err != nil { // such as a clean-up that failed
			a.showError(err)
		}
		a.Notef("Interrupted.")
		return exitInterrupted
	case errors.Is(err, ui.ErrDeclined):
		a.Notef("Nothing was changed.")
		return exitFailed
	}
	if err = besides(err, isUnread); err == nil {
		return exitUnread
	}
	a.showError(err)
	if _, ok := errors.AsType[usageError](err); ok {
		return exitUsage
	}
	return exitFailed
}

// besides returns the failures that are joined in err, less those of a kind that needs no telling.
func besides(err error, untold func(error) bool) error {
	if !untold(err) {
		return err
	}
	var rest []error
	if joined, ok := errors.AsType[joinedErrors](err); ok {
		for _, part := range joined.Unwrap() {
			rest = append(rest, besides(part, untold))
		}
	}
	return errors.Join(rest...)
}

type joinedErrors interface {
	error
	Unwrap() []error
}

func isCanceled(err error) bool { return errors.Is(err, context.Canceled) }

// isUnread reports whether the output has lost its reader, as it does to head. A socket's error has no path.
func isUnread(err error) bool {
	write, ok := errors.AsType[*fs.PathError](err)
	return ok && errors.Is(write, syscall.EPIPE)
}

func (a *app) showError(err error) {
	if problem, ok := errors.AsType[*client.Problem](err); ok && problem.Detail == "" {
		err = fmt.Errorf("the server answered %w, and not as Cast does: check the address", err)
	}
	a.Notef("%s %s", ui.Red("Error:"), inCommands(err.Error()))
}

// inCommands rewords the server's advice, which names requests, for someone who has commands.
func inCommands(message string) string {
	return strings.NewReplacer(
		"GET /admin/releases lists", "cast releases lists",
		"POST /admin/releases", "cast release",
		"GET /admin/deployments lists", "cast registry lists",
		"GET /admin/tokens lists", "cast token lists",
		"GET /admin/triggers lists", "cast triggers lists",
		"PUT /admin/secrets/", "cast secret set AGENT ",
		"GET /admin/sessions/{id}/export returns", "cast session export writes",
		"GET /admin/backup as it is, with curl's -T or --data-binary", "cast backup as it is",
		"at /admin/builder/query", "in cast edit",
		"; GET /admin/files lists them", "",
		"; see /openapi.json for what this operation takes", "",
		"/openapi.json lists them all", "the server may be older than this cast",
	).Replace(message)
}

func hasStatus(err error, status int) bool {
	problem, ok := errors.AsType[*client.Problem](err)
	return ok && problem.Status == status
}
