package agent

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/cast-runtime/cast/internal/spec"
)

// process is the keys that an MCP server's file and a custom tool's share.
type process struct {
	Command words             `yaml:"command" aka:"cmd run" doc:"The program and its arguments, as a list or one line. No shell reads it."`
	Args    []string          `yaml:"args" doc:"Further arguments."`
	Env     map[string]string `yaml:"env" aka:"environment" doc:"Its environment variables. A value can refer to a secret as ${NAME}."`
	Paths   spec.Paths        `yaml:"paths" doc:"Further folders that it can use."`
}

// words is a list, or one line that is split as a shell would split it.
type words []string

// splitWords returns the words of a line, or what to do about it.
func splitWords(line string) (split words, fix string) {
	split, err := shellquote.Split(strings.ReplaceAll(line, "\u00a0", " ")) // as copied from a web page
	if err != nil {
		return nil, "close its quotes, or write it as a list"
	}
	operators := []string{"|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1"}
	if slices.ContainsFunc(split, func(word string) bool { return slices.Contains(operators, word) }) {
		return split, `no shell reads it, so for pipes and redirection write [sh, -c, "…"]`
	}
	return split, ""
}

// command checks a process, and returns nil if it names no program.
func (d *document) command(p process) *spec.Command {
	if len(p.Command) == 0 {
		return nil
	}
	args := slices.Concat(p.Command, p.Args)
	switch program := args[0]; {
	case strings.TrimSpace(program) == "":
		d.fail("command", "names no program", "start it with the program to run")
	case strings.Contains(program, "/") && !path.IsAbs(program) && !strings.Contains(program, "${"):
		if name, ok := d.file("command", program); ok && !d.tree[name].Executable {
			d.fail("command", quote(name)+" is not executable", "set its run bit with chmod +x, or put its interpreter first, like [sh, "+name+"]")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		if name == "" || strings.ContainsAny(name, "= \x00") {
			d.fail(join("env", name), "is not a variable's name", "write it like NAME: value")
		}
		if p.Env[name] == "$"+name { // how Cast Agent passes a variable on
			p.Env[name] = "${" + name + "}"
		}
		d.checkReferences(join("env", name), p.Env[name])
	}
	if spec.References(strings.Join(args, " ")) != nil {
		d.note("command", "has a ${…} among its arguments, which every other command can see", "pass a secret under env; until then bash is shown no process, not even its own")
	}
	d.checkPaths("paths", &p.Paths)
	return &spec.Command{Args: args, Env: p.Env, Paths: p.Paths}
}

// refuse reports each of the keys that is set, though it does not go with the rest of the file.
func (d *document) refuse(message string, keys ...string) {
	for _, key := range keys {
		if d.has(key) {
			d.fail(key, message, "remove it")
		}
	}
}
