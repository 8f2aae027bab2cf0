package bots

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/memory"
)

const (
	// maxIncoming is the most that is downloaded for one message.
	maxIncoming = 20 << 20
	// maxDownloads is the most that a bot holds in memory for all the messages that it has not stored yet.
	maxDownloads = 64 << 20
)

var errNoRoom = errors.New("the message's files are too large")

// sizeToFetch is how many bytes [bot.fetch] is expected to download.
func sizeToFetch(files []Attachment) (total int64) {
	for _, file := range files {
		if file.Size <= 0 {
			return maxIncoming
		}
		if file.Size <= maxIncoming-total {
			total += file.Size
		}
	}
	return total
}

// fetch returns a part for each of a message's files: the file, or a note that it is missing.
func (b *bot) fetch(ctx context.Context, m *Message) (parts []memory.Part) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	room := int64(maxIncoming)
	for _, file := range m.Files {
		data, err := download{room: &room}, errNoRoom
		if max(file.Size, 0) <= room {
			err = file.Fetch(ctx, &data)
		}
		if err != nil {
			b.log.Warn("a message's file was not fetched", "user", m.User, "channel", m.Channel, "error", err)
			parts = append(parts, memory.Part{Text: fmt.Sprintf(
				"(The attached file %q could not be fetched, so say that. A message's files can be %d MiB in all.)", file.Name, maxIncoming>>20)})
			continue
		}
		parts = append(parts, memory.Part{File: new(chat.NewFile(file.Name, file.MediaType, data.kept.Bytes()))})
	}
	return parts
}

// download takes its bytes from a message's room, and does not give them back if it fails.
type download struct {
	kept bytes.Buffer
	room *int64
}

func (d *download) Write(p []byte) (int, error) {
	if *d.room -= int64(len(p)); *d.room < 0 {
		return 0, errNoRoom
	}
	return d.kept.Write(p)
}
