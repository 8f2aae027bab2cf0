package bots

import (
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/server/outbox"
)

// progress is what has been done of a reply that must not be done twice.
type progress struct {
	Posts   []string `json:"posts"`
	Uploads int      `json:"uploads"`
}

// reply makes a place's posts match a run, one request at a time. It works from what ought to be shown and what
// is, so taking it up after a restart is no different from going on.
type reply struct {
	bot   *bot
	place string
	// live is set when someone is waiting for the reply. Otherwise only questions and the end are shown.
	live bool
	progress
	// shown is what each of Posts holds. After a restart that is not known, and each is written again.
	shown []Post
	// heldUntil is the end of a wait that the platform asked for.
	heldUntil time.Time

	follower *engine.Follower
	run      memory.Run
	said     string // the answer so far, with the draft
}

func (b *bot) reply(ctx context.Context, item outbox.Item) (err error) {
	r := &reply{bot: b, place: item.Address, run: item.Run.Snapshot(), live: strings.HasPrefix(item.Run.Owner, b.name+":")}
	if item.Progress != "" {
		if err := jsonx.Unmarshal([]byte(item.Progress), &r.progress); err != nil {
			return err
		}
	}
	r.shown, r.said = make([]Post, len(r.Posts)), r.run.Answer()
	r.follower, err = item.Run.Follow(r.run)
	for err == nil {
		switch next, edit := r.next(); {
		case next != nil:
			err = r.send(ctx, edit)
		case r.run.State().Finished():
			return nil
		default:
			err = r.read(ctx)
		}
	}
	return err
}

// read takes in what the run has done since the last look, and waits for it to do something if it has not.
func (r *reply) read(ctx context.Context) error {
	events, err := r.follower.Next(ctx)
	for _, event := range events {
		switch {
		case event.Run != nil:
			r.run = *event.Run
		case event.Replace:
			r.said = event.Text
		default:
			r.said += event.Text
		}
	}
	return err
}

func (r *reply) wanted() []Post {
	if !r.live && !r.run.State().Settled() {
		return nil
	}
	draft := ""
	if !r.run.Structured() {
		draft = strings.TrimPrefix(strings.TrimPrefix(r.said, r.run.Answer()), memory.ReplyGap)
	}
	posts := r.bot.layout(r.run, draft)
	if len(posts) == 0 && len(r.Posts) == 0 {
		return []Post{{Text: "…"}}
	}
	return posts
}

// next returns the first request that is called for, if any, and whether it changes a post that is there.
func (r *reply) next() (request func(context.Context) error, edit bool) {
	wanted := r.wanted()
	for i, post := range wanted {
		if i == len(r.Posts) {
			return func(ctx context.Context) error { return r.post(ctx, post) }, false
		}
		if post != r.shown[i] {
			return func(ctx context.Context) error { return r.edit(ctx, i, post) }, true
		}
	}
	switch {
	case !r.run.State().Finished():
	case len(r.Posts) > len(wanted): // a reply that was made again came out shorter
		return r.deleteLast, true
	case r.Uploads < len(r.bot.uploads(r.run)):
		return r.upload, false
	}
	return nil, false
}

// send waits for its turn, and then makes the request that is called for by that time.
func (r *reply) send(ctx context.Context, edit bool) error {
	b, now := r.bot, r.bot.Clock.Now()
	queue, gap := b.Pace(r.place, edit)
	earliest := now
	if r.heldUntil.After(now) {
		earliest = r.heldUntil
	}
	if !b.Clock.Until(ctx, b.pacer.book(queue, earliest, gap, now)) {
		return ctx.Err()
	}
	if !r.follower.Done() {
		impatient, cancel := context.WithCancel(ctx)
		cancel()
		_ = r.read(impatient) // any real failure comes again with the next read
	}
	request, isEdit := r.next()
	if request == nil || isEdit != edit {
		return nil
	}
	ctx, cancel, err := b.Outbox.Request(ctx, RequestTimeout)
	if err != nil {
		return err
	}
	defer cancel()
	err = request(ctx)
	if limited, ok := errors.AsType[Limited](err); ok {
		r.heldUntil = b.Clock.Now().Add(limited.Wait)
		return nil
	}
	return err
}

func (r *reply) post(ctx context.Context, post Post) error {
	id, err := r.bot.Post(ctx, r.place, post)
	if err != nil {
		return err
	}
	r.Posts, r.shown = append(r.Posts, id), append(r.shown, post)
	return r.save()
}

func (r *reply) edit(ctx context.Context, i int, post Post) error {
	err := r.bot.Edit(ctx, r.place, r.Posts[i], post)
	if err == nil {
		r.shown[i] = post
	}
	return err
}

func (r *reply) deleteLast(ctx context.Context) error {
	last := len(r.Posts) - 1
	if err := r.bot.Delete(ctx, r.place, r.Posts[last]); err != nil {
		return err
	}
	r.Posts, r.shown = r.Posts[:last], r.shown[:last]
	return r.save()
}

func (r *reply) upload(ctx context.Context) error {
	file := r.bot.uploads(r.run)[r.Uploads]
	file.Name = path.Base(file.Name)
	if err := r.bot.Upload(ctx, r.place, file); errors.Is(err, ErrRefused) {
		r.bot.log.Error("a file was not posted", "run", r.run.ID, "file", file.Name, "error", err)
		r.bot.say(ctx, r.place, "(I could not send "+file.Name+" here. It is kept with run "+r.run.ID+".)")
	} else if err != nil {
		return err
	}
	r.Uploads++
	return r.save()
}

func (r *reply) save() error {
	saved, err := jsonx.Marshal(r.progress)
	if err != nil {
		return err
	}
	return r.bot.Outbox.Save(r.run.ID, string(saved))
}
