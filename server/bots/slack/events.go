package slack

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/server/bots"
)

// payload is an event or a press, which has the same form on a socket as in a request.
type payload struct {
	Type      string `json:"type"`
	Challenge string `json:"challenge"`
	Event     event  `json:"event"`

	User    struct{ ID string }       `json:"user"`
	Channel struct{ ID string }       `json:"channel"`
	Actions []struct{ Value string }  `json:"actions"`
	Message struct{ ThreadTS string } `json:"message"`
}

type event struct {
	Type, Subtype, User, BotID, Text, Channel, ChannelType, TS, ThreadTS string

	Files []struct {
		Name, Mimetype, URLPrivateDownload string
		Size                               int64
	}
}

func (e event) place() string { return e.Channel + "/" + cmp.Or(e.ThreadTS, e.TS) }

func (a *app) Listen(ctx context.Context, in bots.Inbox) error {
	if _, err := a.self(ctx); err != nil {
		return fmt.Errorf("bot_token: %w", err)
	}
	if a.Socket == "" {
		in.Connected()
		<-ctx.Done()
		return nil
	}
	socket, ended, lanes := socketmode.New(a.api), make(chan error, 1), bots.NewLanes()
	defer lanes.Wait()
	ctx, cancel := context.WithCancel(ctx) // an acknowledgement would wait for a socket that has ended
	defer cancel()
	go func() { ended <- socket.RunContext(ctx) }() // which connects again by itself
	for {
		select {
		case err := <-ended:
			return fmt.Errorf("app_token: %w", explain(err))
		case e := <-socket.Events:
			if failure, ok := e.Data.(*slack.ConnectionErrorEvent); ok {
				in.Lost(failure.ErrorObj)
			} else if e.Type == socketmode.EventTypeHello {
				in.Connected()
			} else if e.Request != nil && e.Request.EnvelopeID != "" {
				p := read(e.Request.Payload)
				lanes.Go(func() {
					// Slack sends again what is not acknowledged, so neither failure needs more.
					if a.handle(ctx, p, in) == nil {
						_ = socket.AckCtx(ctx, e.Request.EnvelopeID, nil)
					}
				}, cmp.Or(p.User.ID, p.Event.place()))
			}
		}
	}
}

func (a *app) Receive(ctx context.Context, header http.Header, body []byte, in bots.Inbox) (string, error) {
	verifier, err := slack.NewSecretsVerifier(header, a.Proof)
	if err == nil {
		_, err = verifier.Write(body)
	}
	if err != nil || verifier.Ensure() != nil {
		return "", fault.New(fault.Unauthenticated, "the request is not signed with the app's signing secret, or not within five minutes")
	}
	if bytes.HasPrefix(body, []byte("payload=")) { // a press comes as a form
		form, _ := url.ParseQuery(string(body))
		body = []byte(form.Get("payload"))
	}
	p := read(body)
	return p.Challenge, a.handle(ctx, p, in)
}

func read(data []byte) (p payload) {
	if jsonx.UnmarshalLoose(data, &p) != nil {
		return payload{} // some other kind of event has a member of the same name
	}
	return p
}

func (a *app) handle(ctx context.Context, p payload, in bots.Inbox) error {
	switch {
	case p.Type == "event_callback":
		return a.message(ctx, p.Event, in)
	case p.Type == "block_actions" && len(p.Actions) > 0:
		if text := in.Press(ctx, p.User.ID, p.Actions[0].Value); text != "" {
			ctx, cancel := context.WithTimeout(ctx, bots.RequestTimeout)
			defer cancel()
			// The press has been dealt with, whether or not this arrives.
			_, _ = a.api.PostEphemeralContext(ctx, p.Channel.ID, p.User.ID, slack.MsgOptionText(text, true), slack.MsgOptionTS(p.Message.ThreadTS))
		}
	}
	return nil
}

func (a *app) message(ctx context.Context, e event, in bots.Inbox) error {
	written := (e.Type == "message" || e.Type == "app_mention") && slices.Contains([]string{"", "file_share", "thread_broadcast"}, e.Subtype)
	if !written || e.BotID != "" || e.User == "" {
		return nil
	}
	self, err := a.self(ctx)
	if err != nil || e.User == self {
		return err
	}
	mention := "<@" + self + ">"
	m := bots.Message{
		// A mention comes as two events, which differ in all but this.
		ID: e.Channel + "/" + e.TS, User: e.User, Channel: e.Channel, Place: e.place(),
		// The id tells too, so that both of those events have one owner.
		Direct: e.ChannelType == "im" || strings.HasPrefix(e.Channel, "D"), Mentioned: strings.Contains(e.Text, mention), InThread: true,
		Text: strings.NewReplacer(mention, "", "&lt;", "<", "&gt;", ">", "&amp;", "&").Replace(e.Text),
	}
	for _, file := range e.Files {
		m.Files = append(m.Files, bots.Attachment{Name: file.Name, MediaType: file.Mimetype, Size: file.Size, Fetch: func(ctx context.Context, to io.Writer) error {
			return a.api.GetFileContext(ctx, file.URLPrivateDownload, to) // which sends the token only to Slack
		}})
	}
	return in.Message(ctx, m)
}

func (a *app) self(ctx context.Context) (string, error) {
	if user := a.user.Load(); user != nil {
		return *user, nil
	}
	ctx, cancel := context.WithTimeout(ctx, bots.RequestTimeout)
	defer cancel()
	identity, err := a.api.AuthTestContext(ctx)
	if err != nil {
		return "", explain(err)
	}
	a.user.Store(&identity.UserID)
	return identity.UserID, nil
}
