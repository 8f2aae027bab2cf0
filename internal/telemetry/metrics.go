package telemetry

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	dto "github.com/prometheus/client_model/go"

	"github.com/cast-runtime/cast/internal/chat"
)

// metrics defines every series once. Prometheus scrapes them, and the OTLP exporter gathers the same.
type metrics struct {
	requests, runs, modelCalls, firstToken, toolCalls *prometheus.HistogramVec

	active                           prometheus.Gauge
	unstored                         prometheus.Counter
	rejected, tokens, cost, unpriced *prometheus.CounterVec

	models, tools labelSet
	state         atomic.Pointer[func() State]
	registry      func() *prometheus.Registry
}

func newMetrics(version string) *metrics {
	var all []prometheus.Collector
	// One scale serves a health check and a ten-minute run alike.
	seconds := []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 180, 600}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		h := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: seconds}, labels)
		all = append(all, h)
		return h
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		c := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
		all = append(all, c)
		return c
	}
	m := &metrics{
		requests:   histogram("cast_http_request_duration_seconds", "HTTP requests, until the last byte.", "method", "route", "status"),
		runs:       histogram("cast_run_duration_seconds", "Runs, by the state in which they stopped.", "state"),
		modelCalls: histogram("cast_model_call_duration_seconds", "Model calls, retries included.", "model", "outcome"),
		firstToken: histogram("cast_model_first_token_seconds", "Time from a model call to its first token.", "model"),
		toolCalls:  histogram("cast_tool_call_duration_seconds", "Tool calls.", "tool", "outcome"),
		rejected:   counter("cast_runs_rejected_total", "Runs that were refused before they began.", "reason"),
		tokens:     counter("cast_tokens_total", "Tokens. Input includes the cache types, and output includes reasoning.", "model", "type"),
		cost:       counter("cast_cost_dollars_total", "Cost of the model calls whose price is known, in US dollars.", "model"),
		unpriced:   counter("cast_unpriced_model_calls_total", "Model calls whose price is unknown.", "model"),
		active:     prometheus.NewGauge(prometheus.GaugeOpts{Name: "cast_runs_active", Help: "Runs under way."}),
		unstored:   prometheus.NewCounter(prometheus.CounterOpts{Name: "cast_storage_failures_total", Help: "Failed tries to store a run."}),
		models:     labelSet{limit: maxModels},
		tools:      labelSet{limit: maxTools},
	}
	// The Go collector is slow to make, so that waits for the first scrape.
	m.registry = sync.OnceValue(func() *prometheus.Registry {
		build := prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "cast_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version},
		})
		build.Set(1)
		// Prometheus sees no increase in a series' first sample, and one refusal is worth an alert.
		m.rejected.WithLabelValues("busy")
		r := prometheus.NewRegistry()
		r.MustRegister(all...)
		r.MustRegister(m.active, m.unstored, newGauges(&m.state), build)
		r.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		return r
	})
	return m
}

// Gather implements [prometheus.Gatherer].
func (m *metrics) Gather() ([]*dto.MetricFamily, error) { return m.registry().Gather() }

func (m *metrics) spent(model string, u chat.Usage) {
	count := func(kind string, tokens int64) {
		if tokens > 0 {
			m.tokens.WithLabelValues(model, kind).Add(float64(tokens))
		}
	}
	count("input", u.InputTokens)
	count("output", u.OutputTokens)
	count("cache_read", u.CacheReadTokens)
	count("cache_write", u.CacheWriteTokens)
	count("reasoning", u.ReasoningTokens)
	if u.Unpriced {
		m.unpriced.WithLabelValues(model).Inc()
	}
	if u.Cost > 0 {
		m.cost.WithLabelValues(model).Add(u.Cost)
	}
}

// Every label value is a series that lives as long as the process.
const (
	maxModels      = 50
	maxTools       = 200
	maxLabelLength = 128
	otherLabel     = "_OTHER"
)

// labelSet admits the first values that it meets, and gives all later ones a single name.
type labelSet struct {
	limit int
	mu    sync.Mutex
	seen  map[string]string
}

func (s *labelSet) label(value string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if label, ok := s.seen[value]; ok {
		return label
	}
	if len(s.seen) == s.limit || len(value) > maxLabelLength {
		return otherLabel
	}
	if s.seen == nil {
		s.seen = map[string]string{}
	}
	value = strings.Clone(value) // it may be a slice of something large
	s.seen[value] = validText(value)
	return s.seen[value]
}

// validText is needed because invalid UTF-8 panics as a label, and fails a whole batch of spans.
func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
