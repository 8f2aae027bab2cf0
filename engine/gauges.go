package engine

import (
	"github.com/cast-runtime/cast/internal/telemetry"
	"github.com/cast-runtime/cast/tools/mcp"
)

// Gauges is the engine's state for the metrics. Unlike [Engine.Servers], it starts no server and waits for none.
func (e *Engine) Gauges() telemetry.State {
	e.mu.Lock()
	state := telemetry.State{AwaitingApproval: e.parked, ServersUp: map[string]bool{}}
	e.mu.Unlock()

	head := e.head.Load()
	head.servers.mu.Lock()
	set := head.servers.set
	head.servers.mu.Unlock()
	if set != nil {
		for _, server := range set.Status() {
			state.ServersUp[server.Name] = server.State == mcp.Ready
		}
	}
	return state
}
