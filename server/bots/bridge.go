package bots

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/labstack/echo/v5"
	"golang.org/x/sync/semaphore"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/clock"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/duty"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/spec"
	"github.com/cast-runtime/cast/internal/trigger"
	"github.com/cast-runtime/cast/internal/web"
	"github.com/cast-runtime/cast/server/outbox"
)

const (
	callbackPath = "/bots/"
	maxCallback  = 1 << 20
	// Discord resets the token of a bot that connects a thousand times in a day, or every 86 seconds.
	firstWait, longestWait = time.Second, 2 * time.Minute
)

// Adapter is how to make a platform's bot.
type Adapter struct {
	New func(Settings) (Platform, error)
	API string
}

// Bridge joins the agent to its chat platforms.
type Bridge struct {
	Engine   *engine.Engine
	DB       *db.DB
	Outbox   *outbox.Outbox
	Clock    clock.Clock
	Log      *slog.Logger
	Adapters map[string]Adapter
	// PublicURL is the server's address, if the operator has given it.
	PublicURL string

	// taking is unset on a server that is paused or passive.
	taking atomic.Bool
	// places make the messages of one thread take turns here, in order. A lock does that among replicas.
	places queues

	mu   sync.Mutex
	bots map[string]*bot
}

// bot is a platform with one set of keys.
type bot struct {
	*Bridge
	Platform
	name string
	keys agent.Keys
	// broken is why there is no Platform.
	broken error
	log    *slog.Logger
	pacer  pacer
	status atomic.Pointer[trigger.Bot]
	// downloads counts bytes, up to maxDownloads.
	downloads *semaphore.Weighted
}

// Routes lists the door's endpoints. Each platform has a proof of its own.
func (b *Bridge) Routes() []web.Route {
	return []web.Route{{Method: http.MethodPost, Path: callbackPath + ":platform", Scope: access.Public, Handle: b.receive}}
}

// Duties lists what the definition calls for now. A paused bot still finishes its replies and posts results.
func (b *Bridge) Duties(paused bool) (duties []duty.Duty) {
	b.taking.Store(!paused)
	for _, bot := range b.current() {
		if !paused {
			duties = append(duties, duty.Duty{Name: bot.name + " messages", Settings: bot, Do: bot.listen})
		}
		if bot.broken == nil {
			reply := func(ctx context.Context) { b.Outbox.Serve(ctx, bot.name, bot.reply) }
			duties = append(duties, duty.Duty{Name: bot.name + " replies", Settings: bot, Do: reply})
		}
	}
	return duties
}

// current returns the definition's bots. One is made again only when its keys have changed.
func (b *Bridge) current() (all []*bot) {
	b.mu.Lock()
	defer b.mu.Unlock()
	chat, before := b.Engine.Definition().Config.Chat, b.bots
	b.bots = map[string]*bot{}
	for _, name := range chat.Platforms() {
		keys, err := b.resolve(chat.Keys(name))
		kept := before[name]
		if kept == nil || kept.keys != keys {
			kept = b.newBot(name, keys, err)
		}
		b.bots[name], all = kept, append(all, kept)
	}
	return all
}

// resolve replaces references by their values, up to the first that has none.
func (b *Bridge) resolve(keys agent.Keys) (agent.Keys, error) {
	for _, key := range []*string{&keys.Token, &keys.Socket, &keys.Proof} {
		if *key == "" {
			continue
		}
		value, err := spec.Expand(*key, b.Engine.Secrets.Resolve)
		if err != nil {
			return keys, err
		}
		if value = strings.TrimSpace(value); value == "" || strings.ContainsFunc(value, unicode.IsSpace) {
			return keys, fmt.Errorf("%s must be one word: store the secret alone", *key)
		}
		*key = value
	}
	return keys, nil
}

func (b *Bridge) newBot(name string, keys agent.Keys, err error) *bot {
	made := &bot{Bridge: b, name: name, keys: keys, broken: err, log: b.Log.With("bot", name), downloads: semaphore.NewWeighted(maxDownloads)}
	made.status.Store(&trigger.Bot{Platform: name, State: trigger.Off})
	if err == nil {
		settings := Settings{Keys: keys, API: strings.TrimRight(b.Adapters[name].API, "/"), Client: &http.Client{}}
		if b.PublicURL != "" {
			settings.Callback = strings.TrimRight(b.PublicURL, "/") + callbackPath + name
		}
		made.Platform, made.broken = b.Adapters[name].New(settings)
	}
	return made
}

// listen keeps the bot connected until ctx ends.
func (b *bot) listen(ctx context.Context) {
	defer b.report(trigger.Off, nil)
	b.report(trigger.Connecting, nil)
	err := b.broken
	if err == nil {
		err = b.reconnect(ctx)
	}
	if err != nil {
		b.log.Error("a bot cannot connect", "error", err)
		b.report(trigger.Failed, err)
		<-ctx.Done()
	}
}

// reconnect returns an error only when trying again would not help.
func (b *bot) reconnect(ctx context.Context) error {
	for wait := firstWait; ; wait = min(2*wait, longestWait) {
		began := b.Clock.Now()
		err := b.Listen(ctx, Inbox{b})
		if ctx.Err() != nil {
			return nil
		} else if errors.Is(err, ErrRefused) {
			return err
		}
		if b.Clock.Now().Sub(began) > longestWait {
			wait = firstWait
		}
		if limited, ok := errors.AsType[Limited](err); ok {
			wait = max(wait, limited.Wait)
		}
		Inbox{b}.Lost(err)
		if !clock.Sleep(ctx, b.Clock, wait) {
			return nil
		}
	}
}

func (b *Bridge) receive(c *echo.Context) error {
	for _, bot := range b.current() {
		receiver, receives := bot.Platform.(Receiver)
		if bot.name != c.Param("platform") || !receives || bot.keys.Proof == "" {
			continue
		}
		r := c.Request()
		body, err := web.ReadUpTo(r, maxCallback)
		if err != nil {
			return err
		}
		// A platform that tires of waiting must not stop the fetching of a message's files.
		answer, err := receiver.Receive(context.WithoutCancel(r.Context()), r.Header, body, Inbox{bot})
		if err != nil {
			return err
		}
		return c.String(http.StatusOK, answer)
	}
	return fault.New(fault.NotFound, "no bot takes events here")
}
