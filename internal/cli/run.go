package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/home"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/termtext"
)

// artifactsDir keeps what a model wrote away from a project's own files, where a new one could be run.
const artifactsDir = "artifacts"

// maxAttached is past what a server takes, and spares reading a huge file only to be told so.
const maxAttached = 32 << 20

func (a *app) runCommand() *cobra.Command {
	var query client.Query
	var files []string
	var schema string
	var timeout span
	var maxTurns, branches positive
	turn := turn{app: a}
	cmd := a.agentCommand("run AGENT [PROMPT]", "Send one message, and save the files that come of it", func(ctx context.Context, t *target, args []string) (err error) {
		if query.Prompt, err = a.prompt(ctx, args, len(files) > 0); err != nil {
			return err
		}
		if query.Files, err = attach(files); err != nil {
			return err
		}
		if query.OutputSchema, err = readSchema(schema); err != nil {
			return err
		}
		if query.Session != "" {
			if query.Session, err = sessionToGoOn(ctx, t, query.Session); err != nil {
				return err
			}
		}
		query.MaxTurns, query.Branches, query.Timeout = int(maxTurns), int(branches), time.Duration(timeout).Seconds()
		turn.to, turn.quiet = t, a.JSON || schema != ""
		result, err := turn.send(ctx, query)
		if err == nil && turn.quiet && !turn.events {
			err = a.Result(result, func() { a.Printf("%s\n", termtext.JSON(result.Output)) })
		}
		if err != nil {
			return err
		}
		return turn.conclude(ctx, result)
	})
	cmd.Example = `  cast run demo "Summarise this" -f report.pdf` + "\n" + `  git diff | cast run reviewer`
	flags := cmd.Flags()
	flags.StringArrayVarP(&files, "file", "f", nil, "attach this `file`")
	turn.flags(cmd)
	flags.StringVar(&query.Session, "session", "", "go on with the session of this `name` or id, or start one with it")
	flags.StringVar(&query.User, "user", "", "the `person` that you speak for, who has a memory of their own")
	flags.StringVar(&schema, "schema", "", "the `file` of a JSON Schema; only the data that meets it is printed")
	flags.StringSliceVar(&query.AllowedTools, "tools", nil, "allow only this `list` of the agent's tools")
	flags.Var(&maxTurns, "max-turns", "stop after this many replies of the model")
	flags.Var(&timeout, "timeout", "stop after this long, such as 90s")
	flags.Var(&branches, "branches", "try this many ways side by side, and keep the best")
	flags.StringVar(&query.Evaluator, "evaluator", "", "the `kind` of evaluator that picks the best: llm-judge, schema or custom")
	flags.BoolVar(&turn.events, "events", false, "print each event as a line of JSON")
	return cmd
}

func attach(paths []string) (uploads []client.Upload, _ error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Size() > maxAttached {
			return nil, fmt.Errorf("%s is larger than %d MiB, which is more than a message can hold", path, maxAttached>>20)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		uploads = append(uploads, client.Upload{Name: filepath.Base(path), Data: data})
	}
	return uploads, nil
}

func readSchema(path string) (schema jsonx.Raw, _ error) {
	if path == "" {
		return nil, nil
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := jsonx.Unmarshal([]byte(home.Text(saved)), &schema); err != nil {
		return nil, errors.New(path + " is " + jsonx.Explain(err))
	}
	return schema, nil
}
