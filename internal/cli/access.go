package cli

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/wording"
)

func (a *app) tokenCommand() *cobra.Command {
	return a.listFamily("token", "List, mint and revoke an agent's tokens", "List the minted tokens", a.listTokens,
		a.createTokenCommand(), a.forcible(a.agentCommand("revoke AGENT TOKEN", "Revoke a token, given its name or id", a.revokeToken)))
}

func (a *app) listTokens(ctx context.Context, t *target, _ []string) error {
	tokens, err := items(t.ListTokens(ctx))
	if err != nil {
		return err
	}
	return showList(a, tokens, "No tokens yet. Mint one with: "+t.hint("token create")+" NAME", "ID NAME SCOPES EXPIRES", func(token client.Token) []any {
		expires := "never"
		if token.ExpiresAt != nil {
			expires = token.ExpiresAt.Local().Format("2006-01-02 15:04")
		}
		return []any{short(token.ID), ui.Bold(token.Name), strings.Join(token.Scopes, ","), expires}
	})
}

func (a *app) createTokenCommand() *cobra.Command {
	var request client.TokenRequest
	var lifetime span
	cmd := a.agentCommand("create AGENT NAME", "Mint a token, and print it once", func(ctx context.Context, t *target, args []string) error {
		if request.Name = args[0]; lifetime > 0 {
			request.ExpiresIn = new(int64(time.Duration(lifetime).Seconds()))
		}
		minted, err := t.CreateToken(ctx, request)
		if err != nil {
			return err
		}
		return a.Result(minted, func() {
			a.Notef("%s Minted a token for %s, with %s. It is not shown again.", ui.Green("✓"), ui.Bold(minted.Name), strings.Join(minted.Scopes, ", "))
			a.Printf("%s\n", minted.Token)
		})
	})
	cmd.Flags().StringSliceVar(&request.Scopes, "scopes", []string{"chat"}, "a `list` of: chat, approve, metrics, read, deploy, admin")
	cmd.Flags().Var(&lifetime, "expires", "how long it lasts, such as 12h or 30d (default: for ever)")
	return cmd
}

func (a *app) revokeToken(ctx context.Context, t *target, args []string) error {
	tokens, err := items(t.ListTokens(ctx))
	if err != nil {
		return err
	}
	tokens = slices.DeleteFunc(tokens, func(token client.Token) bool { return token.Name != args[0] && !isID(token.ID, args[0]) })
	if len(tokens) != 1 {
		return fmt.Errorf("%q matches %s: take an id from %s", args[0], wording.Count(len(tokens), "token"), t.hint("token list"))
	}
	if err := a.Confirm(ctx, "Revoke the token of %s?", ui.Bold(tokens[0].Name)); err != nil {
		return err
	}
	if err := t.RevokeToken(ctx, tokens[0].ID); err != nil {
		return err
	}
	return a.Done(tokens[0], "Revoked the token of %s.", ui.Bold(tokens[0].Name))
}

func (a *app) secretCommand() *cobra.Command {
	return a.listFamily("secret", "List, store and delete an agent's secrets", "List the secrets' names", a.listSecrets,
		a.agentCommand("set AGENT NAME", "Store a secret, which is read from standard input", a.setSecret),
		a.forcible(a.agentCommand("delete AGENT NAME", "Delete a secret", a.deleteSecret)))
}

func (a *app) listSecrets(ctx context.Context, t *target, _ []string) error {
	secrets, err := items(t.ListSecrets(ctx))
	if err != nil {
		return err
	}
	return showList(a, secrets, "No secrets yet. Store one with: "+t.hint("secret set")+" NAME", "NAME UPDATED", func(s client.Secret) []any {
		if s.Unreadable {
			return []any{ui.Bold(s.Name), ui.Red("under another key: set it again")}
		}
		return []any{ui.Bold(s.Name), ago(s.UpdatedAt)}
	})
}

func (a *app) setSecret(ctx context.Context, t *target, args []string) error {
	if strings.Contains(args[0], "=") {
		return usagef("give only the name: the value is read from standard input, and so stays out of your shell's history")
	}
	value, err := a.readSecret(ctx, args[0])
	if err != nil {
		return err
	}
	wrapped := append(jsonx.AppendString([]byte(`{"value":`), value), '}') // so that a value which is JSON is kept as it is
	if err := t.PutSecret(ctx, args[0], bytes.NewReader(wrapped)); err != nil {
		return err
	}
	return a.Done(map[string]string{"name": args[0]}, "Stored %s. The agent's files can use it as ${%s}.", ui.Bold(args[0]), args[0])
}

func (a *app) deleteSecret(ctx context.Context, t *target, args []string) error {
	if err := a.Confirm(ctx, "Delete the secret %s?", ui.Bold(args[0])); err != nil {
		return err
	}
	if err := t.DeleteSecret(ctx, args[0]); err != nil {
		return err
	}
	return a.Done(map[string]string{"name": args[0]}, "Deleted %s.", ui.Bold(args[0]))
}
