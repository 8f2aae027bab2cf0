package telemetry

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// State is what is read at each scrape, rather than counted as it changes.
type State struct {
	AwaitingApproval int
	// ServersUp has each MCP server that should be running.
	ServersUp map[string]bool
}

// Watch has each scrape call read, which must not block.
func (t *Telemetry) Watch(read func() State) { t.metrics.state.Store(&read) }

// gauges is a [prometheus.Collector] of a State, so that a server that is removed leaves no series behind.
type gauges struct {
	read               *atomic.Pointer[func() State]
	awaiting, serverUp *prometheus.Desc
}

func newGauges(read *atomic.Pointer[func() State]) gauges {
	return gauges{
		read:     read,
		awaiting: prometheus.NewDesc("cast_runs_awaiting_approval", "Runs that wait for an approval.", nil, nil),
		serverUp: prometheus.NewDesc("cast_mcp_server_up", "1 while an MCP server is ready.", []string{"server"}, nil),
	}
}

func (g gauges) Describe(to chan<- *prometheus.Desc) {
	to <- g.awaiting
	to <- g.serverUp
}

func (g gauges) Collect(to chan<- prometheus.Metric) {
	read := g.read.Load()
	if read == nil {
		return
	}
	state := (*read)()
	to <- prometheus.MustNewConstMetric(g.awaiting, prometheus.GaugeValue, float64(state.AwaitingApproval))
	for name, up := range state.ServersUp {
		value := 0.0
		if up {
			value = 1
		}
		to <- prometheus.MustNewConstMetric(g.serverUp, prometheus.GaugeValue, value, validText(name))
	}
}
