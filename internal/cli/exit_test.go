package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/cli/ui"
)

func TestAnInterruptionHidesNoOtherFailure(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	for failure, want := range map[error]string{
		fmt.Errorf("read: %w", context.Canceled):       "Interrupted.\n",
		errors.New("the machine could not be removed"): "Error: the machine could not be removed\nInterrupted.\n",
	} {
		var notes strings.Builder
		if code := newApp(ui.New(nil, io.Discard, &notes)).report(ctx, failure); code != exitInterrupted || notes.String() != want {
			t.Errorf("%v ends with %d and %q", failure, code, notes.String())
		}
	}
}
