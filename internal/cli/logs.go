package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/local"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/termtext"
)

// logView is the flags of cast logs.
type logView struct {
	*app
	lines  positive
	follow bool
}

func (a *app) logsCommand() *cobra.Command {
	v := logView{app: a, lines: 100}
	var which string
	cmd := a.namedCommand("logs AGENT", "Show the log of an agent or a deployment", func(ctx context.Context, name string, _ []string) error {
		deployed := func(owner *target, d client.Deployment) error { return v.ofDeployment(ctx, owner, d) }
		if which != "" || a.isDeployment(name) {
			return a.withDeployment(ctx, name, which, deployed)
		}
		agent, err := a.existing(name)
		if err != nil || glance(agent).State == "running" {
			return a.with(ctx, name, func(t *target) error { return v.ofServer(ctx, t) })
		}
		if err := a.withDeployment(ctx, name, "", deployed); !errors.Is(err, errNoDeployment) {
			return err
		}
		return v.ofStopped(agent)
	})
	cmd.Flags().VarP(&v.lines, "lines", "n", "how many past lines to show")
	cmd.Flags().BoolVarP(&v.follow, "follow", "f", false, "go on as lines are written")
	deploymentFlag(cmd, &which)
	return cmd
}

func (v logView) ofServer(ctx context.Context, t *target) error {
	if v.follow {
		return v.followLogs(ctx, t, int64(v.lines))
	}
	lines, err := items(t.ListLogs(ctx, &client.ListLogsOptions{Limit: new(int64(v.lines))}))
	for _, line := range lines {
		v.showLog(string(line))
	}
	return err
}

// followLogs takes Ctrl-C as its usual end.
func (a *app) followLogs(ctx context.Context, t *target, past int64) error {
	for line, err := range t.FollowLogs(ctx, &client.FollowLogsOptions{Limit: &past}) {
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		if a.showLog(string(line)); a.Failure() != nil {
			return a.Failure()
		}
	}
	return nil
}

// ofDeployment asks the host, which also has the last words of a runtime that will not start.
func (v logView) ofDeployment(ctx context.Context, owner *target, d client.Deployment) error {
	v.Notef("%s", ui.Dim("The log of "+owner.name+" on "+where(d)+":"))
	if v.follow {
		t, err := connect(ctx, owner, d)
		if err != nil {
			return err
		}
		return v.ofServer(ctx, t)
	}
	lines, err := items(owner.ListDeploymentLogs(ctx, d.ID, &client.ListDeploymentLogsOptions{Limit: int64(v.lines)}))
	for _, line := range lines {
		v.showLog(line)
	}
	return err
}

func (v logView) ofStopped(agent local.Agent) error {
	written, err := os.ReadFile(agent.LogFile())
	if err == nil && len(written) == 0 || errors.Is(err, fs.ErrNotExist) {
		v.Notef("The agent is not running, and has left no log.")
		return nil
	}
	v.Notef("%s", ui.Dim("The agent is not running. This is the log that it left:"))
	lines := slices.Collect(strings.Lines(string(written)))
	for _, line := range lines[max(0, len(lines)-int(v.lines)):] {
		v.showLog(strings.TrimSpace(line))
	}
	return err
}

// showLog prints a line of a server's log, which a host may have mixed with plain text.
func (a *app) showLog(line string) {
	var fields map[string]jsonx.Raw
	var record struct {
		Time  time.Time `json:"time"`
		Level string    `json:"level"`
		Msg   string    `json:"msg"`
	}
	plain := jsonx.Unmarshal([]byte(line), &fields) != nil || jsonx.Unmarshal([]byte(line), &record) != nil
	switch {
	case a.JSON && plain:
		_ = a.JSONLine(map[string]string{"msg": line}) // text always encodes
	case a.JSON:
		_ = a.JSONLine(jsonx.Raw(line)) // it has just been decoded
	case plain:
		a.Printf("%s\n", line)
	default:
		var details []string
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if name != "time" && name != "level" && name != "msg" {
				details = append(details, name+"="+string(fields[name]))
			}
		}
		a.Printf("%s %s %s %s\n", ui.Dim(record.Time.Local().Format(time.Stamp)), level(record.Level), termtext.Line(record.Msg), ui.Dim(strings.Join(details, " ")))
	}
}

func level(name string) ui.Styled {
	switch name {
	case "ERROR":
		return ui.Red(name)
	case "WARN":
		return ui.Yellow(name + " ")
	}
	return ui.Cyan(fmt.Sprintf("%-5s", name))
}
