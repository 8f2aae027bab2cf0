package bots

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/trigger"
	"github.com/cast-runtime/cast/memory"
)

const (
	approve, deny = "approve", "deny"
	// RequestTimeout bounds a request to a platform, which may carry a file.
	RequestTimeout = time.Minute
)

// Inbox is what a platform tells of its events.
type Inbox struct{ bot *bot }

// Connected says that messages can come.
func (in Inbox) Connected() {
	if in.bot.status.Load().State != trigger.Connected {
		in.bot.log.Info("a bot has connected")
		in.bot.report(trigger.Connected, nil)
	}
}

// Lost says that they cannot, until the next attempt.
func (in Inbox) Lost(err error) {
	in.bot.log.Warn("a bot is not connected, and will try again", "error", err)
	in.bot.report(trigger.Connecting, err)
}

// Follows reports whether the bot has been spoken to in a place.
func (in Inbox) Follows(ctx context.Context, place string) (bool, error) {
	session, err := in.bot.session(ctx, place)
	return session != "", err
}

// Message returns once a message is stored, or is known not to be for the agent. Only then may it be acknowledged.
func (in Inbox) Message(ctx context.Context, m Message) error {
	b := in.bot
	if !b.taking.Load() {
		return fault.New(fault.Unavailable, "this server's bots are paused")
	}
	wait, leave := b.places.join(b.thread(m.Place))
	wait()
	defer leave()
	lease, err := b.DB.Lock(ctx, "thread "+b.thread(m.Place))
	if err != nil {
		return err
	}
	defer lease.Release()
	if admitted, err := in.admit(ctx, m); !admitted {
		return err
	}
	if err = b.take(ctx, &m); err == nil {
		return nil
	}
	b.log.Warn("a message was not taken", "user", m.User, "channel", m.Channel, "error", err)
	told := fault.Of(err)
	if passing := []fault.Kind{fault.Busy, fault.Unavailable, fault.Internal}; b.Traits().Redelivers && slices.Contains(passing, told.Kind) {
		return err
	}
	b.say(ctx, m.Place, "I could not take that message: "+told.Message+".")
	return nil
}

func (in Inbox) admit(ctx context.Context, m Message) (bool, error) {
	b := in.bot
	if !m.Direct && !m.Mentioned {
		if !m.InThread {
			return false, nil
		}
		if follows, err := in.Follows(ctx, m.Place); !follows {
			return false, err
		}
	}
	if lists := b.lists(); !slices.Contains(lists.AllowedUsers, m.User) && !slices.Contains(lists.AllowedChannels, m.Channel) {
		b.log.Warn(fmt.Sprintf("a message was refused: to admit it, add the user to chat.%s.allowed_users or the channel to chat.%[1]s.allowed_channels", b.name),
			"user", m.User, "channel", m.Channel)
		return false, nil
	}
	return strings.TrimSpace(m.Text) != "" || len(m.Files) > 0 || m.Mentioned, nil
}

// lists are who may do what, as the definition has it now.
func (b *bot) lists() agent.Bot {
	lists, _ := b.Engine.Definition().Config.Chat.Bot(b.name)
	return lists
}

// take starts a message's run. Each step is safe to repeat, so a second delivery finishes what a crash left.
func (b *bot) take(ctx context.Context, m *Message) error {
	ctx, cancel := context.WithTimeout(ctx, 2*RequestTimeout)
	defer cancel()
	if command := strings.TrimSpace(m.Text); !m.InThread && m.Open == nil && (command == "/new" || command == "/start") {
		return b.startAfresh(ctx, m.Place)
	}
	if m.Open != nil {
		place, err := m.Open(ctx)
		if err != nil {
			return err
		}
		m.Place = place
	}
	session, err := b.session(ctx, m.Place)
	if err != nil {
		return err
	}
	run, err := b.submit(ctx, m, session)
	if err == nil && session == "" {
		err = b.DB.Write(func(tx *db.Tx) error {
			return tx.Exec(`INSERT INTO bot_threads (thread, session_id) VALUES (?, ?) ON CONFLICT (thread) DO NOTHING`, b.thread(m.Place), run.Session)
		})
	}
	if err != nil {
		return err
	}
	return b.Outbox.Add(run.ID, b.name, m.Place)
}

// submit returns the message's run, which it may have had already.
func (b *bot) submit(ctx context.Context, m *Message, session string) (*engine.Run, error) {
	request := engine.Request{Caller: b.caller(m), Session: session, Key: m.ID}
	if text := strings.TrimSpace(m.Text); text != "" {
		request.Parts = []memory.Part{{Text: text}}
	}
	if len(m.Files) > 0 {
		// Slack sends a mention twice, and again while a download keeps it waiting.
		if id, taken, err := b.Engine.Journal.RunByKey(ctx, memory.Key(request.Caller.Name, m.ID)); err != nil {
			return nil, err
		} else if taken {
			return b.Engine.FindOutline(ctx, request.Caller, id)
		}
		size := sizeToFetch(m.Files)
		if b.downloads.Acquire(ctx, size) != nil {
			return nil, fault.New(fault.Busy, "too many files are being downloaded, so send it again in a moment")
		}
		defer b.downloads.Release(size)
		request.Parts = append(request.Parts, b.fetch(ctx, m)...)
	}
	if !m.Direct {
		request.Parts = append(request.Parts, memory.Part{Text: "(Written in a shared channel by " + strings.TrimSpace(m.Name+" "+m.User) + ".)"})
	}
	return b.Engine.Submit(ctx, request)
}

// caller owns a message's session and memory. Notes are put into the conversation, so where others can read
// that it is the channel, and never the person.
func (b *bot) caller(m *Message) access.Principal {
	name := b.name + ":channel:" + m.Channel
	if m.Direct {
		name = b.name + ":" + m.User
	}
	return access.Principal{Name: name, Scopes: []access.Scope{access.Chat}}
}

func (b *bot) thread(place string) string { return b.name + ":" + place }

// session returns a place's, if it has one. Its id is not made from the place, or a token could take it first.
func (b *bot) session(ctx context.Context, place string) (string, error) {
	session, _, err := db.One(ctx, b.DB, db.Column[string], `SELECT session_id FROM bot_threads WHERE thread = ?`, b.thread(place))
	return session, err
}

func (b *bot) startAfresh(ctx context.Context, place string) error {
	err := b.DB.Write(func(tx *db.Tx) error { return tx.Exec(`DELETE FROM bot_threads WHERE thread = ?`, b.thread(place)) })
	if err == nil {
		b.say(ctx, place, "This is a new conversation.")
	}
	return err
}

// say posts a remark that is not worth a second attempt.
func (b *bot) say(ctx context.Context, place, text string) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	if _, err := b.Post(ctx, place, Post{Text: text}); err != nil {
		b.log.Warn("a remark was not posted", "error", err)
	}
}

// Press acts on a button, and returns what to tell the one who pressed it, if anything.
func (in Inbox) Press(ctx context.Context, user, value string) string {
	b := in.bot
	if !slices.Contains(b.lists().Approvers, user) {
		b.log.Warn("a decision was refused: to allow it, add the user to chat."+b.name+".approvers", "user", user)
		return "You are not one of this agent's approvers."
	}
	choice, approval, _ := strings.Cut(value, ":")
	// A client can send any value, and an approver here has no say over the runs of other doors.
	carrier, err := b.Outbox.Carrier(ctx, memory.ApprovalRun(approval))
	if err == nil && carrier != b.name {
		return "That call is not waiting here."
	}
	if err == nil {
		caller := access.Principal{Name: b.name + ":" + user, Scopes: []access.Scope{access.Approve}}
		_, err = b.Engine.Decide(ctx, engine.Decision{Caller: caller, Approvals: []string{approval}, Approved: choice == approve})
	}
	switch {
	case err == nil:
		return ""
	case fault.Is(err, fault.Conflict):
		return "That call has already been decided."
	}
	b.log.Error("a decision was not stored", "user", user, "error", err)
	return "That did not work. Try again in a moment."
}

// Missed says that a message could not be passed on, and will not come again.
func (in Inbox) Missed(err error) { in.bot.log.Error("a message was missed", "error", err) }
