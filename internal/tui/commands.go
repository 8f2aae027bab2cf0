package tui

import (
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
)

type command struct {
	usage, help string
	where       Place
	run         action
}

func (c command) name() string { return strings.Fields(c.usage)[0] }

// commands is every slash command, in the order of /help.
func commands() []command {
	const (
		agents   = anywhere &^ Builder
		editable = anywhere &^ OnHost
	)
	return []command{
		{"help", "List the commands and keys", anywhere, help},
		{"attach [PATH]", "Send a file with the next message", agents, gather(attach, text("The file to attach"))},
		{"files", "Save a file that the agent made", agents, saveArtifacts},
		{"copy", "Copy the last answer", anywhere, copyAnswer},
		{"save [FILE]", "Save the conversation as text", anywhere, saveTranscript},
		{"new [NAME]", "Start a new session", agents, newSession},
		{"sessions", "Resume, fork, rename or delete a session", agents, sessions},
		{"session [new|resume]", "Start a session, or resume one by id or name", agents, session},

		{"describe", "Show the agent's settings", anywhere, cast("describe")},
		{"edit [AGENT]", "Change the agent by talking to the builder", Local | Remote, edit},
		{"update [FLAGS]", "Change a setting", editable, gather(cast("update"), pickSetting)},
		{"skills [add SOURCE]", "Add or remove a skill", editable, gather(cast("skills"), pickSkill("skills"))},
		{"undo [STEPS]", "Take back the last change", anywhere, flagged("--steps", cast("undo"))},
		{"redo [STEPS]", "Make a change again", anywhere, flagged("--steps", cast("redo"))},
		{"diff [FROM] [TO]", "Show what the last change did", anywhere, cast("diff")},
		{"history", "List the changes", anywhere, cast("history")},
		{"memory [COMMAND]", "List, search, add or delete notes", agents, cast("memory")},
		{"triggers [COMMAND]", "List, pause or resume schedules and bots", agents, cast("triggers")},
		{"usage", "Show tokens and cost by day", anywhere, cast("usage")},
		{"git [COMMAND]", "Work with the agent's repository", editable, git},
		{"import [SOURCE] [NAME]", "Copy an agent from GitHub or a folder", Local | Remote, gather(cast("clone"), text("The repository or folder"))},

		{"release [VERSION]", "Check the agent and cut a release", anywhere, release()},
		{"releases", "List the releases", anywhere, releases},
		{"deploy [FLAGS]", "Deploy a release", editable, gather(cast("deploy"), pickRelease("--release"), pickHost)},
		{"upgrade [VERSION]", "Swap a deployment to another release", editable, gather(cast("upgrade"), pickDeployment, pickRelease())},
		{"shutdown", "Remove a deployment", editable, gather(cast("shutdown"), pickDeployment)},
		{"registry", "List the deployments", editable, cast("registry")},
		{"connect [ID]", "Chat with a deployment", editable, connect},

		{"model [MODEL]", "Set the builder's model", Local | Builder, gather(cast("model"), pickBuilderModel)},
		{"provider [NAME]", "Set the builder's provider", Local | Builder, gather(cast("provider"), pickProvider)},
		{"builder-skills [add SOURCE]", "Add or remove a skill of the builder's", Local | Builder, gather(cast("builder-skills"), pickSkill("builder-skills"))},
		{"stop", "Stop the agent, and stay here", Local, cast("stop")},
		{"start", "Start the agent again", Local, start},
		{"quit", "Leave", anywhere, quit},
	}
}

// cast is the action of the command line's own command.
func cast(words ...string) action {
	return func(s *script, args []string) error { return s.cast(slices.Concat(words, args)...) }
}

// handOver is [cast] for a command that needs the terminal. It ends this chat, and must be given AGENT.
func handOver(words ...string) action {
	return func(s *script, args []string) error {
		s.do(func(m *model) { m.next = slices.Concat(words, args) })
		return quit(s, nil)
	}
}

func edit(s *script, args []string) error {
	if len(args) == 0 {
		args = s.Self
	}
	return handOver("edit")(s, args)
}

func quit(s *script, _ []string) error {
	s.m.post(tea.Quit())
	return nil
}

// question gathers some of a command's arguments.
type question func(s *script) ([]string, error)

// gather puts the questions when a command is given no arguments.
func gather(then action, questions ...question) action {
	return func(s *script, args []string) error {
		if len(args) > 0 {
			return then(s, args)
		}
		for _, ask := range questions {
			more, err := ask(s)
			if err != nil {
				return err
			}
			args = append(args, more...)
		}
		return then(s, args)
	}
}

// flagged lets a flag's value stand first, without the flag.
func flagged(flag string, then action) action {
	return func(s *script, args []string) error {
		if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
			args = slices.Insert(args, 0, flag)
		}
		return then(s, args)
	}
}

// text asks for an argument, which follows the words.
func text(title string, words ...string) question {
	return func(s *script) ([]string, error) {
		value, err := s.prompt(title, "")
		return append(slices.Clone(words), value), err
	}
}

func git(s *script, args []string) (err error) {
	if len(args) == 0 {
		if args, err = pickGit(s); err != nil {
			return err
		}
	}
	switch {
	case args[0] == "help":
		args[0] = "--help"
	case args[0] == "log":
		args = slices.Insert(args, 1, "--count=5") // a later one wins
	case args[0] == "commit" && len(args) == 1:
		return gather(cast("git", "commit"), text("The commit's message", "--message"))(s, nil)
	}
	return cast("git")(s, args)
}

func start(s *script, _ []string) error {
	err := s.Start(s.ctx)
	if err == nil {
		s.print("✓ The agent is running.")
	}
	return err
}

const keys = `enter               Send; during a reply, send after it
ctrl+j, alt+enter   New line
↑ ↓                 Earlier messages
esc                 Stop the reply
pgup, pgdown        Scroll, as does the wheel
ctrl+o              Unfold tool calls and thinking, as does a click
ctrl+c              Clear the message, and then its files
ctrl+d              Leave`

func help(s *script, _ []string) error {
	s.do(func(m *model) {
		var list strings.Builder
		for _, c := range m.offered() {
			fmt.Fprintf(&list, "/%-24s %s\n", c.usage, c.help)
		}
		m.say(printed, list.String()+"\n"+keys)
		m.transcript.moveTo(place{block: len(m.transcript.blocks) - 1})
	})
	return nil
}
