package telegram

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/cast-runtime/cast/server/bots"
)

// handle passes on an update, and returns its id. One that cannot be read is skipped, or it would hold up the rest for good.
func (a *app) handle(ctx context.Context, data []byte, in bots.Inbox) (id int64, err error) {
	var update models.Update
	if err := json.Unmarshal(data, &update); err != nil {
		in.Missed(err)
		var known struct {
			ID int64 `json:"update_id"`
		}
		err = json.Unmarshal(data, &known)
		return known.ID, err
	}
	if press := update.CallbackQuery; press != nil {
		text := in.Press(ctx, strconv.FormatInt(press.From.ID, 10), press.Data)
		ctx, cancel := context.WithTimeout(ctx, bots.RequestTimeout)
		defer cancel()
		// The press has been dealt with, whether or not this arrives.
		_, _ = a.api.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{CallbackQueryID: press.ID, Text: text})
	} else if m := update.Message; m != nil && m.From != nil && !m.From.IsBot {
		err = a.message(ctx, m, in)
	}
	return update.ID, err
}

func (a *app) message(ctx context.Context, from *models.Message, in bots.Inbox) error {
	self, err := a.self(ctx)
	if err != nil {
		return err
	}
	written := cmp.Or(from.Text, from.Caption)
	m := bots.Message{
		// Each bot numbers the messages of a private chat for itself.
		ID:   fmt.Sprintf("%d/%d/%d", self.ID, from.Chat.ID, from.ID),
		User: strconv.FormatInt(from.From.ID, 10), Name: from.From.FirstName, Channel: strconv.FormatInt(from.Chat.ID, 10),
		Direct: from.Chat.Type == models.ChatTypePrivate,
		Text:   regexp.MustCompile(`(?i)@`+regexp.QuoteMeta(self.Username)+`\b`).ReplaceAllString(written, ""),
		Files:  a.files(from),
	}
	answered := from.ReplyToMessage
	m.Mentioned = !m.Direct && (m.Text != written || answered != nil && answered.From != nil && answered.From.ID == self.ID)
	if m.Place = m.Channel; from.IsTopicMessage {
		m.Place += "/" + strconv.Itoa(from.MessageThreadID)
	}
	if command, rest, _ := strings.Cut(m.Text, " "); command == "/ask" { // in privacy mode, the way to begin in a group
		m.Text, m.Mentioned = rest, true
	}
	return in.Message(ctx, m)
}

func (a *app) files(m *models.Message) (files []bots.Attachment) {
	add := func(id, name, mediaType string, size int64) {
		files = append(files, bots.Attachment{Name: name, MediaType: mediaType, Size: size, Fetch: func(ctx context.Context, to io.Writer) error {
			file, err := a.api.GetFile(ctx, &bot.GetFileParams{FileID: id})
			if err != nil {
				return err
			}
			return bots.Download(ctx, a.Client, a.api.FileDownloadLink(file), to)
		}})
	}
	switch {
	case m.Document != nil:
		add(m.Document.FileID, m.Document.FileName, m.Document.MimeType, m.Document.FileSize)
	case len(m.Photo) > 0:
		largest := m.Photo[len(m.Photo)-1]
		add(largest.FileID, "photo.jpg", "image/jpeg", int64(largest.FileSize))
	case m.Voice != nil:
		add(m.Voice.FileID, "voice.ogg", m.Voice.MimeType, m.Voice.FileSize)
	case m.Audio != nil:
		add(m.Audio.FileID, m.Audio.FileName, m.Audio.MimeType, m.Audio.FileSize)
	case m.Video != nil:
		add(m.Video.FileID, m.Video.FileName, m.Video.MimeType, m.Video.FileSize)
	}
	return files
}
