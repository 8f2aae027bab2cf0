package trouble_test

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/trouble"
)

func TestALogThatIsDerivedStaysQuiet(t *testing.T) {
	var (
		out   strings.Builder
		muted bool
	)
	quiet := trouble.Only(slog.New(slog.NewTextHandler(&out, nil)), func() bool { return muted })
	for _, log := range []*slog.Logger{quiet, quiet.With("a", 1), quiet.WithGroup("b")} {
		muted = false
		log.Info("noise")
		log.Warn("wanted")
		muted = true
		log.Error("noise")
	}
	if got := out.String(); strings.Count(got, "wanted") != 3 || strings.Contains(got, "noise") || !strings.Contains(got, "a=1") {
		t.Errorf("the log has:\n%s", got)
	}
}
