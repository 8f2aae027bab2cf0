// Package cli is the cast command. Each file has one command or family, and every command speaks to a
// server, which holds the rules.
package cli

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/internal/cli/home"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/version"
)

// app is what the commands of one invocation share.
type app struct {
	*ui.Console
	home func() (*home.Home, error)
	// url is the flag that names a server.
	url string
	// bound is the agent that commands act on when they are run from a chat with it.
	bound *target
}

func newApp(console *ui.Console) *app {
	open := func() (*home.Home, error) { return home.Open(func(err error) { console.Warnf("%s", err) }) }

	return &app{Console: console, home: sync.OnceValues(open)}
}

// Run carries out a command line, and returns its exit code.
func Run(ctx context.Context, args []string, in io.Reader, out, errs io.Writer) int {
	a := newApp(ui.New(in, out, errs))
	return a.report(ctx, a.execute(ctx, args))
}

func (a *app) execute(ctx context.Context, args []string) error {
	root := a.root()
	root.SetArgs(append([]string{}, args...)) // nil would mean this process's own
	cmd, err := root.ExecuteContextC(ctx)
	if _, ran := errors.AsType[runError](err); err != nil && !ran {
		err = usageError{err}
	}
	if wrong, ok := errors.AsType[usageError](err); ok {
		help := "See " + cmd.CommandPath() + " --help."
		if strings.Contains(cmd.Use, " ") {
			help = "Usage: " + cmd.UseLine() + "\n" + help
		}
		return usagef("%s\n%s", strings.TrimSpace(wrong.Error()), help)
	}
	if errors.Is(err, a.Failure()) { // the command has stopped for it
		return err
	}
	return errors.Join(err, a.Failure())
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "cast",
		Short: "Run, change and deploy AI agents",
		Long: `Run, change and deploy AI agents. To begin: cast dev my-agent

AGENT is a name under ~/.cast/agents, a path such as ./my-agent, or a deployment's id.
Leave it out with --url, which takes its token from CAST_TOKEN.`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,

		DisableFlagsInUseLine: true,
	}
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.PersistentFlags().BoolVar(&a.JSON, "json", false, "print the result as JSON")
	root.PersistentFlags().StringVar(&a.url, "url", "", "act on the server at this `address`, in place of AGENT")

	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Agents:", []*cobra.Command{
			a.newCommand(), a.initCommand(), a.editCommand(), a.listCommand(), a.describeCommand(), a.updateCommand(), a.skillsCommand(),
			a.cloneCommand(), a.renameCommand(), a.deleteCommand(),
		}},
		{"Running and talking:", []*cobra.Command{
			a.devCommand(), a.chatCommand(), a.runCommand(), a.sessionCommand(), a.approvalsCommand(), a.memoryCommand(), a.triggersCommand(),
			a.statusCommand(), a.runsCommand(), a.usageCommand(), a.logsCommand(), a.stopCommand(),
		}},
		{"MCP:", []*cobra.Command{a.mcpCommand(), a.gatewayCommand()}},
		{"Versions:", []*cobra.Command{
			a.historyCommand(), a.diffCommand(), a.undoCommand(), a.redoCommand(),
			a.testCommand(), a.releaseCommand(), a.releasesCommand(), a.restoreCommand(), a.backupCommand(), a.gitCommand(),
		}},
		{"Deployments:", []*cobra.Command{
			a.deployCommand(), a.upgradeCommand(), a.connectCommand(), a.startCommand(), a.shutdownCommand(), a.registryCommand(),
		}},
		{"The builder:", []*cobra.Command{a.builderSkillsCommand(), a.metaCommand()}},
		{"Keys and access:", []*cobra.Command{a.providerCommand(), a.modelCommand(), a.tokenCommand(), a.secretCommand(), a.auditCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(a.versionCommand())
	return root
}

// command makes a command that acts on no one agent. Its use line says how many arguments it takes: see [arity].
func command(use, short string, run func(ctx context.Context, args []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkArity(strings.Fields(use)[1:], args); err != nil {
				return err
			}
			return ran(run(cmd.Context(), args))
		},
	}
}

// family makes a command that only has others under it.
func family(use, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use: use, Short: short, DisableFlagsInUseLine: true, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return usagef("unknown command %q; did you mean %s?", args[0], near[0])
			}
			return usagef("unknown command %q", args[0])
		},
	}
	parent.AddCommand(commands...)
	return parent
}

// arity counts the words of a use line: NAME is required, [NAME] is not, and NAME... may be repeated.
func arity(words []string) (least, most int) {
	for _, word := range words {
		if word[0] != '[' {
			least++
		}
		if most++; strings.Contains(word, "...") {
			most = 1 << 30
		}
	}
	return least, most
}

func checkArity(words, args []string) error {
	switch least, most := arity(words); {
	case len(args) < least:
		return usagef("%s is missing", strings.TrimSuffix(words[len(args)], "..."))
	case len(args) > most:
		return usagef("%q is one argument too many; put text with spaces in quotes", args[most])
	}
	return nil
}

// forcible gives a command that asks before it destroys the flag that answers.
func (a *app) forcible(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.Force, "force", false, "do not ask for confirmation")
	return cmd
}
