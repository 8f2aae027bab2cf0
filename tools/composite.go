package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/cast-runtime/cast/internal/wording"
	"github.com/cast-runtime/cast/tools/sandbox"
)

const (
	execTimeout    = 30 * time.Second
	maxExecTimeout = 5 * time.Minute

	maxTransferFile  = 25 << 20
	maxTransferBytes = 50 << 20
	maxTransferFiles = 10_000
)

// Composite makes the tools that are named in spec.CompositeTools. They need [Scope.Spawned].
func Composite() []*Tool {
	return []*Tool{
		New("spawn_sandbox", "Start a further sandbox, with an empty workspace. It ends with this run, so bring what you want to keep "+
			"to primary, your own, with transfer_files.", spawnSandbox),
		New("exec_in", "Run a bash command in a sandbox that you have spawned.", execIn),
		changes(New("transfer_files", "Copy files from one sandbox's workspace to the same paths in another's. Your own is named primary.", transferFiles)),
		changes(New("kill_sandbox", "End a sandbox that you have spawned, and lose its files.", killSandbox)),
		looks(New("list_sandboxes", "List your sandboxes, and what you may spawn.", listSandboxes)),
	}
}

type spawnArguments struct {
	Name     string `json:"name"`
	Provider string `json:"provider,omitzero" jsonschema:"That of primary if not given"`
	Template string `json:"template,omitzero" jsonschema:"One that list_sandboxes allows"`
}

func spawnSandbox(ctx context.Context, scope *Scope, a spawnArguments) (Result, error) {
	if fits, _ := regexp.MatchString(`^[\w-]{1,64}$`, a.Name); !fits {
		return Result{}, errors.New("name must be 1 to 64 letters, digits, _ and -")
	}
	provider, err := scope.Spawned.Spawn(ctx, a.Name, a.Provider, a.Template)
	return Result{Text: fmt.Sprintf("Started %s on %s.", a.Name, provider)}, err
}

type execArguments struct {
	Sandbox string `json:"sandbox"`
	Command string `json:"command"`
	Timeout int    `json:"timeout,omitzero" jsonschema:"In milliseconds; 30000 if not given, and at most 300000"`
}

func execIn(ctx context.Context, scope *Scope, a execArguments) (_ Result, err error) {
	if a.Sandbox == sandbox.Primary {
		return Result{}, errors.New("exec_in is for spawned sandboxes; bash runs commands in primary")
	}
	there := *scope
	if there.Sandbox, err = scope.Spawned.Open(ctx, a.Sandbox); err != nil {
		return Result{}, err
	}
	milliseconds := min(max(a.Timeout, 0), int(maxExecTimeout.Milliseconds()))
	return there.shell(ctx, a.Command, cmp.Or(time.Duration(milliseconds)*time.Millisecond, execTimeout))
}

type killArguments struct {
	Name string `json:"name"`
}

func killSandbox(ctx context.Context, scope *Scope, a killArguments) (Result, error) {
	if a.Name == sandbox.Primary {
		return Result{}, errors.New("primary cannot be killed")
	}
	return Result{Text: "Ended " + a.Name + "."}, scope.Spawned.Kill(ctx, a.Name)
}

func listSandboxes(ctx context.Context, scope *Scope, _ struct{}) (Result, error) {
	group := scope.Spawned
	members, err := group.Members(ctx)
	lines := []string{sandbox.Primary + ": " + group.Provider()}
	for _, m := range members {
		lines = append(lines, strings.TrimSpace(m.Name+": "+m.Provider+" "+m.Image))
	}
	rails := group.Rails
	lines = append(lines, fmt.Sprintf("[You may spawn %d at once and %d in this session. Providers: %s. Templates: %s.]",
		rails.AtOnce, rails.InAll, cmp.Or(strings.Join(rails.Providers, ", "), "none"), cmp.Or(strings.Join(rails.Images, ", "), "none")))
	return Result{Text: strings.Join(lines, "\n")}, err
}

type transferArguments struct {
	From  string   `json:"from"`
	To    string   `json:"to"`
	Paths []string `json:"paths" jsonschema:"Files, folders or patterns such as out/**/*.json, relative to the workspace"`
}

func (s *Scope) sandboxNamed(ctx context.Context, name string) (sandbox.Sandbox, error) {
	if name == sandbox.Primary {
		return s.Sandbox, nil
	}
	return s.Spawned.Open(ctx, name)
}

func transferFiles(ctx context.Context, scope *Scope, a transferArguments) (Result, error) {
	from, err := scope.sandboxNamed(ctx, a.From)
	to, toErr := scope.sandboxNamed(ctx, a.To)
	if err = cmp.Or(err, toErr); err != nil {
		return Result{}, err
	}
	if a.From == a.To || len(a.Paths) == 0 {
		return Result{}, errors.New("give two different sandboxes, and at least one path")
	}
	files, failed := selectFiles(ctx, from, a.Paths)
	var copied []string
	room := maxTransferBytes
	for _, name := range files {
		data, err := from.Read(ctx, name)
		switch {
		case ctx.Err() != nil:
			return Result{}, ctx.Err()
		case len(data) > maxTransferFile || errors.Is(err, sandbox.ErrTooLarge):
			err = fmt.Errorf("%s is larger than %d MiB", name, maxTransferFile>>20)
		case len(data) > room:
			err = fmt.Errorf("%s would take this call past %d MiB", name, maxTransferBytes>>20)
		case err == nil:
			err = to.Write(ctx, name, data)
		}
		if err != nil {
			failed = append(failed, explain(err))
			continue
		}
		copied, room = append(copied, name), room-len(data)
	}
	text := strings.Join(append([]string{fmt.Sprintf("Copied %s to %s.", wording.Count(len(copied), "file"), a.To)}, copied...), "\n")
	if failed != nil {
		text += "\nNot copied:\n" + strings.Join(failed, "\n")
	}
	return Result{Text: text, Failed: failed != nil}, nil
}

// selectFiles finds the ordinary files that the patterns name, each once. A pattern that names a folder takes all in it.
func selectFiles(ctx context.Context, box sandbox.Sandbox, patterns []string) (files, failed []string) {
	chosen := map[string]bool{}
	for _, written := range patterns {
		pattern, matched := path.Clean(written), false
		err := checkPattern(pattern)
		if !filepath.IsLocal(pattern) {
			err = fmt.Errorf("%s is not a path within the workspace", written)
		}
		if base, _ := doublestar.SplitPattern(pattern); err == nil {
			err = box.Walk(ctx, base, func(e sandbox.Entry) error {
				// A name such as [id].tsx is itself, as well as a pattern.
				fits := e.Path == pattern || doublestar.MatchUnvalidated(pattern, e.Path) || doublestar.MatchUnvalidated(path.Join(pattern, "**"), e.Path)
				if !fits || !e.Mode.IsRegular() {
					return nil
				}
				if len(files) == maxTransferFiles {
					return fmt.Errorf("the rest of %s: one call copies at most %d files", written, maxTransferFiles)
				}
				if matched = true; !chosen[e.Path] {
					chosen[e.Path], files = true, append(files, e.Path)
				}
				return nil
			})
		}
		if !matched && (err == nil || errors.Is(err, fs.ErrNotExist)) {
			err = fmt.Errorf("no file matches %s", written)
		}
		if err != nil {
			failed = append(failed, explain(err))
		}
	}
	return files, failed
}
