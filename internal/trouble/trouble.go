// Package trouble quietens the log of a part whose ordinary lines would be noise.
package trouble

import (
	"context"
	"log/slog"
)

// Only returns a log that passes on warnings and errors alone. If muted is not nil, it passes on nothing while
// that is true.
func Only(log *slog.Logger, muted func() bool) *slog.Logger {
	return slog.New(filter{log.Handler(), muted})
}

type filter struct {
	slog.Handler
	muted func() bool
}

func (f filter) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && (f.muted == nil || !f.muted()) && f.Handler.Enabled(ctx, level)
}

func (f filter) WithAttrs(attrs []slog.Attr) slog.Handler {
	return filter{f.Handler.WithAttrs(attrs), f.muted}
}

func (f filter) WithGroup(name string) slog.Handler {
	return filter{f.Handler.WithGroup(name), f.muted}
}
