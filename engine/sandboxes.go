package engine

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/tools"
	"github.com/cast-runtime/cast/tools/sandbox"
)

// place describes the sandbox of the run's session, or of its branch. Whatever the provider, Dir holds all the
// workspace's files whenever no command is running, so copying the folder copies the workspace.
func (r *Run) place() sandbox.Place {
	e, config := r.engine, &r.agent.Config.Sandbox
	workspace, home := r.host().folders()
	place := sandbox.Place{
		LocalOptions: sandbox.LocalOptions{Dir: workspace, Home: home, Export: r.agent.exportDir, Launcher: e.Launcher, Opened: config.Paths},
		Session:      r.Session,
		Idle:         config.Idle,
		Fence:        r.fence,
		Spec: sandbox.Spec{
			Provider: config.Provider, Image: config.Image, Network: config.Network,
			MemoryMiB: config.MemoryMiB, CPUs: config.CPUs, Processes: config.Processes,
		},
	}
	if branch := r.host(); branch.link.Branch > 0 {
		place.Name = branch.ID
		if provider := r.agent.Branch(branch.link.Branch).Sandbox; provider != "" && provider != config.Provider {
			place.Spec.Provider, place.Spec.Image = provider, "" // the image is the other provider's
		}
	}
	return place
}

// warmUp gets confinement ready while the model thinks, if the agent has tools that will need it.
func (a *Agent) warmUp() {
	isCommand := func(tool spec.CustomTool) bool { return tool.Command != nil }
	if a.Config.Sandbox.Provider == spec.LocalSandbox && (slices.Contains(a.Config.Tools.Builtin, "bash") || slices.ContainsFunc(a.Custom, isCommand)) {
		a.engine.Launcher.Warm()
	}
}

// InUse reports whether a session has a run here that has not finished.
func (e *Engine) InUse(session string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.sessions[session]
	return s != nil && len(s.queue) > 0
}

// spawned returns the run's further sandboxes, within the agent's guard rails and the request's.
func (r *Run) spawned() *sandbox.Group {
	e := r.engine
	group := &sandbox.Group{Pool: e.Sandboxes, Base: r.place(), Run: r.ID, Dir: filepath.Join(e.places(), spawns)}
	if config := r.agent.Config.Composite; config != nil {
		asked := r.limits().Composite
		group.Rails = sandbox.Rails{Providers: config.AllowedProviders, Images: config.AllowedTemplates}
		group.Rails.AtOnce, _ = narrower("", config.MaxSandboxes, asked.MaxSandboxes)
		group.Rails.InAll, _ = narrower("", config.MaxTotalSpawns, asked.MaxTotalSpawns)
		if config.AllowedProviders == nil {
			group.Rails.Providers = []string{group.Provider()}
		}
		group.Rails.Providers = slices.DeleteFunc(slices.Clone(group.Rails.Providers), func(provider string) bool {
			return asked.AllowedProviders != nil && !slices.Contains(asked.AllowedProviders, provider)
		})
	}
	return group
}

// endSpawned comes before the run's end is stored, so that a crash in between leaves it to be done again.
func (r *Run) endSpawned() {
	if r.agent.Config.Composite == nil || r.host() != r || !r.isStillHere() { // a sub-agent shares its host's
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), collectTimeout)
	defer cancel()
	if err := r.spawned().Close(ctx); err != nil {
		r.engine.Log.Error("cannot end a run's sandboxes", "run", r.ID, "error", err)
	}
}

// compositeTools are for an agent that has a composite block.
func (a *Agent) compositeTools() []*tools.Tool {
	if a.Config.Composite == nil {
		return nil
	}
	return tools.Composite()
}
