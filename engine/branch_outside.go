package engine

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/tools"
	"github.com/cast-runtime/cast/tools/sandbox"
)

// networkLine is how a command in a branch asks for the network. An argument would be in every agent's prompt.
const networkLine = "# network"

// actsOutside marks the approvals that give a command the network. One that was asked for another reason does not.
const actsOutside = "acts outside the sandbox of branch"

// multiplied says why a call must wait for an approval, if it is within a branch and would outlast that.
func (r *Run) multiplied(tool *tools.Tool, arguments jsonx.Raw) string {
	if r.host().link.Branch == 0 {
		return ""
	}
	inside := tool.Repeatable && tool.Origin != tools.FromRemoteAgent
	if tool.Origin == tools.FromBuiltin {
		switch tool.Name {
		case "write", "edit", "git_add", "git_commit":
			inside = true
		case "bash":
			inside = len(r.agent.Config.Sandbox.Paths.Write) == 0 && !r.goesOnline(arguments)
		}
	}
	if inside {
		return ""
	}
	return fmt.Sprintf("%s %s %d, so it counts even if that branch loses, and other branches may call it too",
		tool.Name, actsOutside, r.host().link.Branch)
}

// goesOnline reports whether a command asks for the network, or would run where that cannot be cut.
func (r *Run) goesOnline(arguments jsonx.Raw) bool {
	var call struct {
		Command string `json:"command"`
	}
	_ = jsonx.Unmarshal(arguments, &call) // the tool refuses what cannot be read
	first, _, _ := strings.Cut(strings.TrimSpace(call.Command), "\n")
	place := r.place()
	return place.Spec.Network && (strings.TrimSpace(first) == networkLine ||
		spec.ChooseSandbox(place.Spec.Provider, r.engine.Sandboxes.Lookup) == "cloudflare")
}

// offline returns a branch's sandbox, in which only a call that was approved for acting outside has the network.
func (r *Run) offline(online sandbox.Sandbox, place sandbox.Place) sandbox.Sandbox {
	if !place.Spec.Network {
		return online
	}
	place.Name, place.Spec.Network = path.Join(place.Name, "offline"), false // a machine of its own, which ends with the branch's
	return &branchSandbox{r.engine.Sandboxes.Open(place), online}
}

type branchSandbox struct {
	sandbox.Sandbox
	online sandbox.Sandbox
}

func (b *branchSandbox) Run(ctx context.Context, command sandbox.Command) (int, error) {
	if strings.Contains(Approved(ctx), actsOutside) {
		return b.online.Run(ctx, command)
	}
	code, err := b.Sandbox.Run(ctx, command)
	if code != 0 && !command.Apart {
		_, _ = io.WriteString(command.Stderr, "\n[In a branch, a command has no network unless its first line is `"+networkLine+"`. It then waits for an approval.]")
	}
	return code, err
}
