package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/termtext"
)

// callPatience is how many seconds one request waits for a call to end.
const callPatience = 30

func (a *app) callCommand() *cobra.Command {
	var arguments string
	var approve bool
	cmd := a.agentCommand("call AGENT ACTION", "Call an action", func(ctx context.Context, t *target, args []string) error {
		if err := jsonx.Unmarshal([]byte(arguments), new(map[string]client.JSON)); err != nil {
			return usagef(`--arguments takes a JSON object, such as '{"path":"a.txt"}'`)
		}
		result, err := t.CallAction(ctx, args[0], client.CallRequest{Arguments: client.JSON(arguments)}, nil)
		if err == nil && result.Approval != "" && (approve || a.Interactive()) {
			result, err = a.decideCall(ctx, t, result, arguments, approve)
		}
		return a.showCall(t, result, err)
	})
	cmd.Flags().StringVar(&arguments, "arguments", "{}", "the arguments, as a JSON `object`")
	cmd.Flags().BoolVar(&approve, "approve", false, "approve the call, if its permission is ask")
	return cmd
}

func (a *app) decideCall(ctx context.Context, t *target, call client.CallResult, arguments string, approved bool) (_ client.CallResult, err error) {
	if !approved {
		if approved, err = a.Ask(ctx, "%s %s needs an approval. Run it?", ui.Bold(call.Action), termtext.JSON([]byte(arguments))); err != nil {
			return call, err
		}
	}
	if _, err := t.DecideApproval(ctx, call.Approval, client.Decision{Approved: approved}); err != nil {
		return call, err
	}
	for {
		if call, err = t.GetCall(ctx, call.Run, &client.GetCallOptions{Wait: callPatience}); err != nil || call.State != "working" {
			return call, err
		}
	}
}

func (a *app) callResult(ctx context.Context, t *target, args []string) error {
	result, err := t.GetCall(ctx, args[0], nil)
	if err == nil && result.State == "working" && !t.stopped() {
		result, err = t.GetCall(ctx, args[0], &client.GetCallOptions{Wait: callPatience})
	}
	return a.showCall(t, result, err)
}

// showCall fails unless the call has completed, so that a script does not go on without its result.
func (a *app) showCall(t *target, call client.CallResult, err error) error {
	if err != nil {
		return err
	}
	switch call.State {
	case "completed":
	case "input-required":
		err = fmt.Errorf("the call waits for an approval. Run: %s %s\nThen: %s %s",
			t.hint("approvals approve"), call.Approval, t.hint("gateway result"), call.Run)
	case "working":
		if err = errors.New("the call has not ended yet"); t.stopped() {
			err = fmt.Errorf("%w. It goes on when you start the agent: %s", err, t.hint("dev"))
		}
	default:
		err = errors.New(call.Text)
	}
	return errors.Join(err, a.Result(call, func() {
		if err == nil {
			a.Printf("%s\n", call.Text)
		}
	}))
}

// mcpContent is a resource's contents, or those of a prompt's message.
type mcpContent struct {
	Text     *string     `json:"text"`
	Resource *mcpContent `json:"resource"`
}

func (c *mcpContent) String() string {
	switch {
	case c.Text != nil:
		return strings.TrimSuffix(*c.Text, "\n")
	case c.Resource != nil:
		return c.Resource.String()
	}
	return "[Not text: see it with --json.]"
}

func (a *app) readResource(ctx context.Context, t *target, args []string) error {
	read, err := t.ReadResource(ctx, client.ResourceRequest{Server: args[0], URI: args[1]})
	if err != nil {
		return err
	}
	return a.Result(read, func() {
		for _, raw := range read.Contents {
			var content mcpContent
			_ = jsonx.Unmarshal(raw, &content) // it is then shown as not text
			a.Printf("%s\n", content.String())
		}
	})
}

func (a *app) getPrompt(ctx context.Context, t *target, args []string) error {
	request := client.PromptRequest{Server: args[0], Name: args[1], Arguments: map[string]string{}}
	for _, pair := range args[2:] {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return usagef("write %q as ARGUMENT=VALUE", pair)
		}
		request.Arguments[name] = value
	}
	prompt, err := t.GetPrompt(ctx, request)
	if err != nil {
		return err
	}
	return a.Result(prompt, func() {
		for _, raw := range prompt.Messages {
			var message struct {
				Role    string     `json:"role"`
				Content mcpContent `json:"content"`
			}
			_ = jsonx.Unmarshal(raw, &message) // it is then shown as not text
			a.Printf("%s %s\n", ui.Dim(message.Role+":"), message.Content.String())
		}
	})
}
