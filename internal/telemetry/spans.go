package telemetry

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/cast-runtime/cast/internal/chat"
)

// OK is the outcome of a model or tool call that worked.
const OK = "ok"

// span is what every measurement has. Each is ended exactly once.
type span struct {
	t     *Telemetry
	start time.Time
	// traced is nil unless the span is exported, so that nothing is built for a trace that nobody reads.
	traced trace.Span
}

func (t *Telemetry) begin() span { return span{t: t, start: time.Now()} }

func (s *span) trace(ctx context.Context, name string, kind trace.SpanKind, attrs ...attribute.KeyValue) context.Context {
	ctx, traced := s.t.tracer.Start(ctx, validText(name), trace.WithSpanKind(kind), trace.WithAttributes(tidy(attrs)...))
	if traced.IsRecording() {
		s.traced = traced
	}
	return ctx
}

// end finishes a traced span, as a failure when errorKind is set.
func (s span) end(errorKind string, attrs ...attribute.KeyValue) {
	if errorKind != "" {
		attrs = append(attrs, keyError.String(errorKind))
		s.traced.SetStatus(codes.Error, "")
	}
	s.traced.SetAttributes(tidy(attrs)...)
	s.traced.End()
}

// tidy drops empty strings and repairs the others.
func tidy(attrs []attribute.KeyValue) []attribute.KeyValue {
	kept := attrs[:0]
	for _, a := range attrs {
		if a.Value.Type() != attribute.STRING {
			kept = append(kept, a)
		} else if text := a.Value.AsString(); text != "" {
			kept = append(kept, a.Key.String(validText(text)))
		}
	}
	return kept
}

// RunInfo names a run.
type RunInfo struct{ Agent, Model, Session, Run, Revision string }

// RunSpan measures one run, which counts as active until it is ended.
type RunSpan struct{ span }

// Run starts measuring a run.
func (t *Telemetry) Run(ctx context.Context, run RunInfo) (context.Context, RunSpan) {
	t.metrics.active.Inc()
	s := RunSpan{t.begin()}
	if t.tracer != nil {
		ctx = s.trace(ctx, opInvokeAgent+" "+run.Agent, trace.SpanKindInternal,
			keyOperation.String(opInvokeAgent), keyAgent.String(run.Agent), keyAgentVersion.String(run.Revision),
			keyRequestModel.String(run.Model), keyConversation.String(run.Session), keyRun.String(run.Run))
	}
	return ctx, s
}

// End records the state in which the run stopped, one of a fixed few, of which "failed" is an error.
// The usage goes to the trace only: the counters have had it from each model call.
func (s RunSpan) End(state string, usage chat.Usage) {
	s.t.metrics.active.Dec()
	s.t.metrics.runs.WithLabelValues(state).Observe(time.Since(s.start).Seconds())
	if s.traced == nil {
		return
	}
	errorKind := ""
	if state == "failed" {
		errorKind = state
	}
	s.end(errorKind, append(usageAttributes(usage), keyRunState.String(state))...)
}

// Rejected counts a run that was refused, for one of a fixed few reasons.
func (t *Telemetry) Rejected(reason string) { t.metrics.rejected.WithLabelValues(reason).Inc() }

// NotStored counts a failed try to store a run.
func (t *Telemetry) NotStored() { t.metrics.unstored.Inc() }

// ModelInfo is how a model call ended.
type ModelInfo struct {
	// Provider, Model and Host say who answered, and ID is their name for the reply.
	Provider, Model, Host, ID string
	Finish                    string
	Usage                     chat.Usage
	Message                   *chat.Message
	// ErrorKind is one of a fixed few words, or "" when the call worked.
	ErrorKind string
}

// ModelSpan measures one model call. It is for one goroutine at a time.
type ModelSpan struct {
	span
	label      string
	firstToken time.Duration
}

// Model starts measuring a call to the model, named as in the agent's definition.
func (t *Telemetry) Model(ctx context.Context, model string, history []*chat.Message) (context.Context, ModelSpan) {
	s := ModelSpan{span: t.begin(), label: t.metrics.models.label(model)}
	if t.tracer != nil {
		ctx = s.trace(ctx, opChat+" "+model, trace.SpanKindClient,
			keyOperation.String(opChat), keyRequestModel.String(model), keyRequestStream.Bool(true))
	}
	if s.traced != nil && t.content {
		s.traced.SetAttributes(keyInputMessages.String(encodeMessages("", history...)))
	}
	return ctx, s
}

// FirstToken notes that the reply has begun. It may be called for every token.
func (s *ModelSpan) FirstToken() {
	if s.firstToken == 0 {
		s.firstToken = max(time.Since(s.start), 1)
	}
}

// End records the reply, its tokens and its cost.
func (s *ModelSpan) End(reply ModelInfo) {
	m := s.t.metrics
	m.modelCalls.WithLabelValues(s.label, cmp.Or(reply.ErrorKind, OK)).Observe(time.Since(s.start).Seconds())
	m.spent(s.label, reply.Usage)
	if s.firstToken > 0 {
		m.firstToken.WithLabelValues(s.label).Observe(s.firstToken.Seconds())
	}
	if s.traced == nil {
		return
	}
	attrs := append(usageAttributes(reply.Usage),
		keyProvider.String(reply.Provider), keyResponseModel.String(reply.Model), keyResponseID.String(reply.ID))
	attrs = append(attrs, serverAttributes(reply.Host)...)
	if reply.Finish != "" {
		attrs = append(attrs, keyFinishReasons.StringSlice([]string{reply.Finish}))
	}
	if s.firstToken > 0 {
		attrs = append(attrs, keyFirstChunk.Float64(s.firstToken.Seconds()))
	}
	if s.t.content && reply.Message != nil {
		attrs = append(attrs, keyOutputMessages.String(encodeMessages(reply.Finish, reply.Message)))
	}
	s.end(reply.ErrorKind, attrs...)
}

// ToolSpan measures one tool call.
type ToolSpan struct {
	span
	label string
}

// Tool starts measuring a call. A name that the model made up is not known, and never becomes a label.
func (t *Telemetry) Tool(ctx context.Context, call chat.Call, known bool) (context.Context, ToolSpan) {
	s := ToolSpan{span: t.begin(), label: otherLabel}
	if known {
		s.label = t.metrics.tools.label(call.Name)
	} else {
		call.Name = otherLabel
	}
	if t.tracer != nil {
		ctx = s.trace(ctx, opExecuteTool+" "+call.Name, trace.SpanKindInternal,
			keyOperation.String(opExecuteTool), keyTool.String(call.Name), keyToolType.String("function"), keyToolCall.String(call.ID))
	}
	if s.traced != nil && t.content {
		s.traced.SetAttributes(keyToolArguments.String(clip(string(call.Arguments))))
	}
	return ctx, s
}

// End records the outcome: [OK], or one of a fixed few words for what went wrong.
func (s ToolSpan) End(outcome, result string) {
	s.t.metrics.toolCalls.WithLabelValues(s.label, outcome).Observe(time.Since(s.start).Seconds())
	if s.traced == nil {
		return
	}
	if s.t.content {
		s.traced.SetAttributes(keyToolResult.String(clip(result)))
	}
	if outcome == OK {
		outcome = ""
	}
	s.end(outcome)
}

func usageAttributes(u chat.Usage) []attribute.KeyValue {
	attrs := []attribute.KeyValue{
		keyInputTokens.Int64(u.InputTokens), keyOutputTokens.Int64(u.OutputTokens),
		keyCacheRead.Int64(u.CacheReadTokens), keyCacheWrite.Int64(u.CacheWriteTokens), keyReasoning.Int64(u.ReasoningTokens),
	}
	if !u.Unpriced {
		attrs = append(attrs, keyCost.Float64(u.Cost))
	}
	return attrs
}

func serverAttributes(address string) []attribute.KeyValue {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return []attribute.KeyValue{keyServerAddress.String(address)}
	}
	number, _ := strconv.Atoi(port)
	return []attribute.KeyValue{keyServerAddress.String(host), keyServerPort.Int(number)}
}
