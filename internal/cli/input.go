package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/cast-runtime/cast/internal/cli/home"
)

// optional returns an argument that may have been left out.
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

// prompt returns the message that is the first argument, or else comes on standard input.
func (a *app) prompt(ctx context.Context, args []string, hasFiles bool) (string, error) {
	switch {
	case len(args) > 0 && args[0] != "-":
		return args[0], nil
	case len(args) == 0 && a.Interactive() && hasFiles:
		return "", nil
	case len(args) == 0 && a.Interactive():
		return "", usagef("PROMPT is missing")
	}
	piped, err := a.ReadAll(ctx)
	return home.Text(piped), err
}

// readFile reads the file that a person named. - is standard input.
func (a *app) readFile(ctx context.Context, name string) ([]byte, error) {
	if name == "-" {
		return a.ReadAll(ctx)
	}
	return os.ReadFile(name)
}

// readSecret takes a value from a person, unseen, or from standard input.
func (a *app) readSecret(ctx context.Context, what string) (string, error) {
	typed, err := a.ReadSecret(ctx, what)
	value := strings.TrimRight(home.Text(typed), "\n")
	if err == nil && strings.TrimSpace(value) == "" {
		err = errors.New("the value is empty: type it, or pipe it in")
	}
	return value, err
}
