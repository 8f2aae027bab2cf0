package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"github.com/cast-runtime/cast/internal/cli/ui"
)

func TestAnInterruptionHidesNoOtherFailure(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	canceled, left := fmt.Errorf("read: %w", context.Canceled), errors.New("the machine could not be removed")
	for failure, want := range map[error]string{
		canceled:                                 "Interrupted.\n",
		left:                                     "Error: the machine could not be removed\nInterrupted.\n",
		errors.Join(errors.Join(canceled), left): "Error: the machine could not be removed\nInterrupted.\n",
	} {
		var notes strings.Builder
		if code := newApp(ui.New(nil, io.Discard, &notes)).report(ctx, failure); code != exitInterrupted || notes.String() != want {
			t.Errorf("%v ends with %d and %q", failure, code, notes.String())
		}
	}
}

func TestAClosedPipeHidesNoOtherFailure(t *testing.T) {
	failure := errors.Join(&fs.PathError{Op: "write", Path: "/dev/stdout", Err: syscall.EPIPE}, errors.New("the deployment failed"))
	var notes strings.Builder
	if code := newApp(ui.New(nil, io.Discard, &notes)).report(t.Context(), failure); code != exitFailed || notes.String() != "Error: the deployment failed\n" {
		t.Errorf("it ends with %d and %q", code, notes.String())
	}
}
