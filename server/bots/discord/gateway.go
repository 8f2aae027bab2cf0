package discord

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"

	"github.com/cast-runtime/cast/server/bots"
)

const openTimeout = 30 * time.Second

// gateway is a session on Discord's socket.
type gateway struct {
	*discordgo.Session
	self string
}

func (a *app) Listen(ctx context.Context, in bots.Inbox) error {
	if a.gateway == nil {
		a.gateway = &gateway{Session: a.session()}
		a.gateway.SyncEvents, a.gateway.StateEnabled = true, false
		a.gateway.Identify.Intents = discordgo.IntentGuildMessages | discordgo.IntentDirectMessages | discordgo.IntentMessageContent
	}
	g, lanes := a.gateway, bots.NewLanes()
	defer lanes.Wait()
	connection, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	events, unsubscribe := g.subscribe()
	defer unsubscribe()

	opened := g.open(connection)
	select {
	case err := <-opened:
		if err != nil {
			return explainClose(err)
		}
	// The library's Open cannot be stopped, and never returns if it is told to reconnect: its session is given up.
	case <-time.After(openTimeout):
		a.gateway = nil
		return errors.New("the gateway did not answer")
	case <-ctx.Done():
		a.gateway = nil
		return nil
	}
	for {
		select {
		case event := <-events:
			if _, lost := event.(*discordgo.Disconnect); lost {
				return errors.New("the gateway closed the connection")
			}
			a.handle(ctx, event, in, lanes)
		case <-ctx.Done():
			// What is missed from here on may be another server's to answer, so the session is not resumed.
			a.gateway = nil
			unsubscribe()
			return g.Close()
		}
	}
}

// subscribe queues events in their order. The library calls its handlers while it holds its own locks.
func (g *gateway) subscribe() (_ <-chan any, stop func()) {
	events := make(chan any, 256)
	subscribed, cancel := context.WithCancel(context.Background())
	remove := g.AddHandler(func(_ *discordgo.Session, event any) {
		switch event.(type) {
		case *discordgo.Ready, *discordgo.Resumed, *discordgo.Disconnect, *discordgo.MessageCreate, *discordgo.InteractionCreate:
			select {
			case events <- event:
			case <-subscribed.Done():
			}
		}
	})
	return events, func() {
		cancel()
		remove()
	}
}

// open connects, or resumes, on a socket that is closed when connection ends.
func (g *gateway) open(connection context.Context) <-chan error {
	g.Dialer = &websocket.Dialer{
		Proxy: http.ProxyFromEnvironment,
		NetDialContext: func(_ context.Context, network, address string) (net.Conn, error) {
			socket, err := new(net.Dialer).DialContext(connection, network, address)
			if err == nil {
				context.AfterFunc(connection, func() { _ = socket.Close() })
			}
			return socket, err
		},
	}
	opened := make(chan error, 1)
	go func() { opened <- g.Open() }()
	return opened
}

func explainClose(err error) error {
	const badToken, firstFatal, intentsOff = 4004, 4010, 4014
	closed, ok := errors.AsType[*websocket.CloseError](err)
	switch {
	case !ok:
		return explain(err)
	case closed.Code == intentsOff:
		return bots.Refused(fmt.Errorf("switch on the Message Content intent in Discord's developer portal: %w", err))
	case closed.Code == badToken, closed.Code >= firstFatal && closed.Code < intentsOff:
		return bots.Refused(fmt.Errorf("bot_token: %w", err))
	}
	return err
}
