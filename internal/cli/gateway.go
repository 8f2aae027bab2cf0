package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/termtext"
	"github.com/cast-runtime/cast/internal/wording"
)

func (a *app) gatewayCommand() *cobra.Command {
	return family("gateway", "Search and call an agent's MCP tools, with no model",
		a.agentCommand("status AGENT", "Count the MCP servers and their actions", a.gatewayStatus),
		a.agentCommand("servers AGENT", "List the MCP servers", a.listServers),
		a.agentCommand("actions AGENT [SERVER]", "List the servers' tools", a.listActions),
		a.searchCommand(), a.callCommand(),
		a.agentCommand("result AGENT RUN", "Show what came of a call", a.callResult),
		a.agentCommand("resources AGENT [SERVER]", "List the servers' resources", func(ctx context.Context, t *target, args []string) error {
			return a.showOffers(t.ListResources(ctx, &client.ListResourcesOptions{Server: optional(args, 0)}))
		}),
		a.agentCommand("templates AGENT [SERVER]", "List their templates of resources", func(ctx context.Context, t *target, args []string) error {
			return a.showOffers(t.ListResourceTemplates(ctx, &client.ListResourceTemplatesOptions{Server: optional(args, 0)}))
		}),
		a.agentCommand("prompts AGENT [SERVER]", "List their prompts", func(ctx context.Context, t *target, args []string) error {
			return a.showOffers(t.ListPrompts(ctx, &client.ListPromptsOptions{Server: optional(args, 0)}))
		}),
		a.agentCommand("read AGENT SERVER URI", "Read a resource", a.readResource),
		a.agentCommand("prompt AGENT SERVER NAME [ARGUMENT=VALUE...]", "Fill a prompt in", a.getPrompt),
		a.agentCommand("logins AGENT", "List the logins to MCP servers", a.listLogins),
		a.agentCommand("login AGENT SERVER", "Log in to an MCP server, with a browser", a.logIn),
		a.agentCommand("logout AGENT SERVER", "Forget the login to an MCP server", a.logOut),
	)
}

func (a *app) gatewayStatus(ctx context.Context, t *target, _ []string) error {
	status, err := t.GetGatewayStatus(ctx)
	if err != nil {
		return err
	}
	return a.Result(status, func() {
		a.Printf("%s, %d ready, with %s.\n", wording.Count(int(status.Servers), "server"), status.Ready, wording.Count(int(status.Actions), "action"))
		if status.ToolSearch {
			a.Printf("The model searches for tools, since its prompt has no room for all.\n")
		}
	})
}

func (a *app) listServers(ctx context.Context, t *target, _ []string) error {
	servers, err := items(t.ListGatewayServers(ctx))
	if err != nil {
		return err
	}
	return showList(a, servers, "The agent has no MCP servers.", "NAME STATE TRANSPORT TOOLS ERROR", func(s client.GatewayServer) []any {
		return []any{ui.Bold(s.Name), state(s.State), s.Transport, s.Tools, s.Error}
	})
}

func (a *app) listActions(ctx context.Context, t *target, args []string) error {
	actions, err := all(func(cursor string) (client.ActionPage, error) {
		return t.ListActions(ctx, &client.ListActionsOptions{Cursor: cursor, Limit: 1000, Server: optional(args, 0)})
	})
	if err != nil {
		return err
	}
	return showList(a, actions, "No actions. See: "+t.hint("gateway servers"), "ID PERMISSION DESCRIPTION", func(action client.Action) []any {
		return []any{ui.Bold(action.ID), action.Permission, action.Description}
	})
}

func (a *app) searchCommand() *cobra.Command {
	limit := positive(10)
	cmd := a.agentCommand("search AGENT WORDS...", "Find actions, with their schemas", func(ctx context.Context, t *target, args []string) error {
		actions, err := items(t.SearchActions(ctx, &client.SearchActionsOptions{Q: strings.Join(args, " "), Limit: int64(limit)}))
		if err != nil {
			return err
		}
		return a.Result(actions, func() {
			if len(actions) == 0 {
				a.Notef("No action fits, or only denied ones do. See: %s", t.hint("gateway actions"))
			}
			for _, action := range actions {
				a.Printf("%s  %s\n  %s\n", ui.Bold(termtext.Line(action.ID)), termtext.Line(action.Description), ui.Dim(termtext.JSON(action.Schema)))
			}
		})
	})
	cmd.Flags().Var(&limit, "limit", "the most actions to show")
	return cmd
}

func (a *app) showOffers(page client.OfferPage, err error) error {
	if err != nil {
		return err
	}
	return showList(a, page.Items, "There are none.", "SERVER NAME USE DESCRIPTION", func(offer client.Offer) []any {
		use := []string{offer.URI + offer.URITemplate}
		for _, argument := range offer.Arguments {
			use = append(use, argument.Name+"=…")
		}
		return []any{offer.Server, ui.Bold(offer.Name), strings.Join(use, " "), offer.Description}
	})
}
