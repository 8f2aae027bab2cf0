package discord

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/cast-runtime/cast/server/bots"
)

func (a *app) handle(ctx context.Context, event any, in bots.Inbox, lanes *bots.Lanes) {
	switch event := event.(type) {
	case *discordgo.Ready:
		if event.User != nil {
			a.gateway.self = event.User.ID
		}
		in.Connected()
	case *discordgo.Resumed:
		in.Connected()
	case *discordgo.MessageCreate:
		self := a.gateway.self
		// A thread has the id of the message that opened it, which can be in the thread itself.
		lanes.Go(func() {
			if err := a.message(ctx, self, event.Message, in); err != nil {
				in.Missed(err)
			}
		}, slices.Compact([]string{event.ChannelID, event.ID})...)
	case *discordgo.InteractionCreate:
		lanes.Go(func() { a.press(ctx, event.Interaction, in) })
	}
}

func (a *app) message(ctx context.Context, self string, from *discordgo.Message, in bots.Inbox) error {
	if from.Author == nil || from.Author.Bot || from.Type != discordgo.MessageTypeDefault && from.Type != discordgo.MessageTypeReply {
		return nil
	}
	m := bots.Message{
		ID: from.ID, User: from.Author.ID, Name: from.Author.Username, Channel: from.ChannelID, Place: from.ChannelID,
		Direct:    from.GuildID == "",
		Mentioned: slices.ContainsFunc(from.Mentions, func(u *discordgo.User) bool { return u.ID == self }),
		Text:      strings.NewReplacer("<@"+self+">", "", "<@!"+self+">", "").Replace(from.Content),
	}
	for _, file := range from.Attachments {
		fetch := func(ctx context.Context, to io.Writer) error { return bots.Download(ctx, a.Client, file.URL, to) }
		m.Files = append(m.Files, bots.Attachment{Name: file.Filename, MediaType: file.ContentType, Size: int64(file.Size), Fetch: fetch})
	}
	if m.Direct {
		return in.Message(ctx, m)
	}
	// A message does not say whether its channel is a thread, which is worth a request only if it may be for the bot.
	if follows, err := in.Follows(ctx, m.Place); err != nil || !follows && !m.Mentioned {
		return err
	}
	channel, err := a.api.Channel(from.ChannelID, discordgo.WithContext(ctx), discordgo.WithRetryOnRatelimit(true))
	if err != nil {
		return err
	}
	if m.InThread = channel.IsThread(); m.InThread {
		m.Channel = channel.ParentID
	} else {
		m.Open = func(ctx context.Context) (string, error) { return a.openThread(ctx, from, m.Text) }
	}
	return in.Message(ctx, m)
}

// openThread returns the thread under a message, which has the message's id. Where there can be none, it is the channel.
func (a *app) openThread(ctx context.Context, under *discordgo.Message, text string) (string, error) {
	const longestName, aDay = 40, 24 * 60
	name := []rune(cmp.Or(strings.Join(strings.Fields(text), " "), "Conversation"))
	_, err := a.api.MessageThreadStart(under.ChannelID, under.ID, string(name[:min(len(name), longestName)]), aDay,
		discordgo.WithContext(ctx), discordgo.WithRetryOnRatelimit(true))
	switch {
	case err == nil || hasCode(err, discordgo.ErrCodeThreadAlreadyCreatedForThisMessage):
		return under.ID, nil
	case errors.Is(explain(err), bots.ErrRefused):
		return under.ChannelID, nil
	}
	return "", err
}

func (a *app) press(ctx context.Context, i *discordgo.Interaction, in bots.Inbox) {
	user := i.User
	if i.Member != nil {
		user = i.Member.User
	}
	// The library passes on an event that it could read only in part.
	button, isButton := i.Data.(discordgo.MessageComponentInteractionData)
	if !isButton || user == nil {
		return
	}
	response := discordgo.InteractionResponse{Type: discordgo.InteractionResponseDeferredMessageUpdate}
	if text := in.Press(ctx, user.ID, button.CustomID); text != "" {
		response.Type = discordgo.InteractionResponseChannelMessageWithSource
		response.Data = &discordgo.InteractionResponseData{Content: text, Flags: discordgo.MessageFlagsEphemeral}
	}
	_ = a.api.InteractionRespond(i, &response, discordgo.WithContext(ctx)) // the press has been dealt with either way
}
