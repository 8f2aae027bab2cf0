package telegram

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/server/bots"
)

const pollTime = 50 * time.Second

func (a *app) Listen(ctx context.Context, in bots.Inbox) error {
	if err := a.subscribe(ctx); err != nil {
		return err
	}
	if a.Proof != "" {
		in.Connected()
		<-ctx.Done()
		return nil
	}
	// The first poll does not wait, and so shows at once whether polling works.
	for offset, wait := int64(0), time.Duration(0); ; wait = pollTime {
		updates, err := a.poll(ctx, offset, wait)
		if err != nil {
			return err
		}
		in.Connected()
		for _, data := range updates {
			id, err := a.handle(ctx, data, in)
			if err != nil {
				return err
			}
			offset = id + 1
		}
	}
}

// subscribe sets the webhook or removes it, since Telegram refuses to be polled while there is one.
func (a *app) subscribe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, bots.RequestTimeout)
	defer cancel()
	_, err := a.self(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("bot_token: %w", err)
	case a.Proof == "":
		_, err = a.api.DeleteWebhook(ctx, nil)
	case a.Callback == "":
		return bots.Refused(errors.New("webhook_secret needs CAST_PUBLIC_URL, this server's https address: set that, or remove the secret to poll"))
	default:
		// With one connection, a chat's messages arrive in order.
		_, err = a.api.SetWebhook(ctx, &bot.SetWebhookParams{
			URL: a.Callback, SecretToken: a.Proof, MaxConnections: 1, AllowedUpdates: []string{"message", "callback_query"},
		})
	}
	return explain(err)
}

// poll confirms the updates before offset. The library's own loop confirms them before they have been stored.
func (a *app) poll(ctx context.Context, offset int64, wait time.Duration) ([]jsonx.Raw, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+15*time.Second)
	defer cancel()
	form := url.Values{
		"offset": {strconv.FormatInt(offset, 10)}, "timeout": {strconv.Itoa(int(wait.Seconds()))}, "allowed_updates": {`["message","callback_query"]`},
	}
	response, err := bots.Do(ctx, a.Client, http.MethodPost, a.API+"/bot"+a.Token+"/getUpdates", strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 32<<20)) // far more than its 100 updates can be
	if err != nil {
		return nil, err
	}
	var answer struct {
		OK          bool
		Description string
		Result      []jsonx.Raw
		Parameters  struct{ RetryAfter int }
	}
	if err := jsonx.UnmarshalLoose(body, &answer); err == nil && answer.OK {
		return answer.Result, nil
	}
	if seconds := answer.Parameters.RetryAfter; seconds > 0 {
		return nil, bots.Limited{Wait: time.Duration(seconds) * time.Second}
	}
	err = fmt.Errorf("getUpdates was answered with %d %s", response.StatusCode, answer.Description)
	if response.StatusCode == http.StatusUnauthorized {
		return nil, bots.Refused(err)
	}
	return nil, err
}

func (a *app) Receive(ctx context.Context, header http.Header, body []byte, in bots.Inbox) (string, error) {
	got, want := sha256.Sum256([]byte(header.Get("X-Telegram-Bot-Api-Secret-Token"))), sha256.Sum256([]byte(a.Proof))
	if subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return "", fault.New(fault.Unauthenticated, "the request does not have the bot's webhook_secret")
	}
	_, err := a.handle(ctx, body, in)
	return "", err
}

func (a *app) self(ctx context.Context) (*models.User, error) {
	if user := a.user.Load(); user != nil {
		return user, nil
	}
	ctx, cancel := context.WithTimeout(ctx, bots.RequestTimeout)
	defer cancel()
	user, err := a.api.GetMe(ctx)
	if err != nil {
		return nil, explain(err)
	}
	a.user.Store(user)
	return user, nil
}
