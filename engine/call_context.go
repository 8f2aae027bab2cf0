package engine

import (
	"context"
	"time"
)

// What the context of a tool's call carries.
type (
	// runKey finds the run that made it.
	runKey struct{}
	// callKey finds its id, if it is a sub-agent's.
	callKey struct{}
	// approvedKey finds the reason that its approval showed.
	approvedKey struct{}
)

// runOf returns the run that made the call that ctx belongs to.
func runOf(ctx context.Context) *Run { return ctx.Value(runKey{}).(*Run) }

// Approved returns the reason that was shown to whoever approved the call that ctx belongs to. It is empty
// for a call that did not wait.
func Approved(ctx context.Context) string {
	reason, _ := ctx.Value(approvedKey{}).(string)
	return reason
}

// Requested returns when the message came whose run made the call that ctx belongs to.
func Requested(ctx context.Context) time.Time {
	return runOf(ctx).Snapshot().Request().Time()
}
