package providers

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/cast-runtime/cast/internal/chat"
)

// ErrorKind says what went wrong with a call. Its values suit a metric's label.
type ErrorKind string

// The kinds of failure.
const (
	NoKey         ErrorKind = "no_key"        // the provider's key is not set
	Misconfigured ErrorKind = "misconfigured" // a setting cannot work as it is
	Unauthorized  ErrorKind = "unauthorized"  // the provider refuses the key
	NoCredit      ErrorKind = "no_credit"     // the account cannot pay
	NoModel       ErrorKind = "no_model"      // the provider has no such model
	Overflow      ErrorKind = "overflow"      // the history is too long: shorten it and try again
	Filtered      ErrorKind = "filtered"      // the provider's content policy stopped the request or the reply
	Refused       ErrorKind = "refused"       // the provider will not take this request
	RateLimited   ErrorKind = "rate_limited"  // too many requests, even after waiting
	Unavailable   ErrorKind = "unavailable"   // unreachable, failing or cut off, even after retries
	Interrupted   ErrorKind = "interrupted"   // the context ended after something was billed; its error is the Cause
)

// Error is a failed call.
type Error struct {
	Kind ErrorKind
	// Message is safe for a client and says what to do. It quotes nothing from the provider.
	Message string
	// Cause is for the log. It holds no key.
	Cause error
	// Usage is what the provider reported for the attempts, which it bills although they failed.
	Usage chat.Usage

	// said is the provider's own account in lower case, and wait how long it asked to be left alone.
	said string
	wait time.Duration
}

func (e *Error) Error() string {
	if e.Cause != nil {
		return e.Message + ": " + e.Cause.Error()
	}
	return e.Message
}

func (e *Error) Unwrap() error { return e.Cause }

func (e *Error) passing() bool { return e.Kind == RateLimited || e.Kind == Unavailable }

func misconfigured(format string, args ...any) *Error {
	return &Error{Kind: Misconfigured, Message: fmt.Sprintf(format, args...)}
}

// explain turns the failure of an attempt into an [*Error].
func (t *target) explain(err error, e *endpoint) *Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	if errors.Is(err, errTooLong) { // and would be again, so it is not retried
		return &Error{Kind: Refused, Message: "the model's reply is past its limits: 16 MiB of text or of reasoning state, 128 MiB as sent, and 500,000 JSON values in an event"}
	}
	failure := &Error{Kind: Unavailable, Cause: errors.New(e.scrub(err.Error()))}
	if c, ok := errors.AsType[*complaint](err); ok {
		failure.said = strings.ToLower(c.body)
		failure.Kind, failure.wait = c.kind(failure.said), c.wait(failure.said)
	} else if _, badURL := errors.AsType[*url.Error](err); badURL || errors.Is(err, errNotAModel) {
		failure.Kind = Misconfigured
	}
	failure.Message = t.advice(failure)
	return failure
}

func (t *target) advice(failure *Error) string {
	s := t.service
	switch kind := failure.Kind; {
	case kind == Misconfigured:
		return fmt.Sprintf("the address of %s redirects, or is not that of a model server; check %s", s.title, s.urlSetting())
	case kind == Unauthorized:
		return fmt.Sprintf("%s refused the key; check %s, and that it may use %s", s.title, s.keySetting(), t.id)
	case kind == NoCredit:
		return fmt.Sprintf("the %s account is out of credit or over its quota; top it up, or choose another brain.model", s.title)
	case kind == Overflow:
		return fmt.Sprintf("the conversation is too long for %s; send less, start a new session or lower brain.context_window", t.id)
	case kind == Filtered:
		return fmt.Sprintf("the content policy of %s stopped the answer; reword the request", s.title)
	case kind == RateLimited:
		return fmt.Sprintf("%s is limiting the rate of requests; try again later, or set brain.fallbacks", s.title)
	case containsAny(failure.said, []string{"does not support tools", "support tool use", "enable-auto-tool-choice"}):
		return fmt.Sprintf("%s cannot use tools on %s; choose another brain.model", t.id, s.title)
	case containsAny(failure.said, []string{"array too long", "array_above_max_length"}):
		return fmt.Sprintf("%s takes fewer tools than the %d on offer; deny those that the agent does not need", s.title, len(t.config.Tools))
	case kind == NoModel && s.traits.has(local):
		return fmt.Sprintf("%s does not have %s; run `ollama pull %[2]s`", s.title, t.id)
	case kind == NoModel && !strings.Contains(failure.said, "model") && !strings.Contains(failure.said, "endpoints") && !s.traits.has(addV1):
		return fmt.Sprintf("%s has nothing at that address; check brain.model and %s, which usually ends in /v1", s.title, s.urlSetting())
	case kind == NoModel:
		return fmt.Sprintf("%s has no model %s; check brain.model and %s", s.title, t.id, s.urlSetting())
	case kind == Refused:
		return fmt.Sprintf("%s refused the request; the server's log has its reason", s.title)
	case failure.said == "":
		return fmt.Sprintf("%s could not be reached or did not finish its answer; try again, and check %s if this goes on", s.title, s.urlSetting())
	}
	return fmt.Sprintf("%s failed to answer; try again later, or set brain.fallbacks", s.title)
}
