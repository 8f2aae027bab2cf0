// Package bots is the door for chat platforms. The bridge here holds every rule, and each platform's package
// only translates.
package bots

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/cast-runtime/cast/agent"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/netguard"
)

// Settings are what a [Platform] is made from.
type Settings struct {
	agent.Keys
	// API replaces the platform's own address, if it is set.
	API string
	// Callback is where the platform can reach this server, if that is known.
	Callback string
	Client   *http.Client
}

// Platform is one bot on one chat service, and is safe for concurrent use. A place is the platform's own name for a
// thread or a channel; a channel's id is one. An error is [Limited] or [ErrRefused] when it is known to be.
type Platform interface {
	Traits() Traits
	// Listen connects, and passes on what comes until the connection is lost or ctx ends.
	Listen(ctx context.Context, in Inbox) error
	// Pace names the queue that a post or an edit waits in, and the least time between that queue's requests.
	Pace(place string, edit bool) (queue string, gap time.Duration)

	Post(ctx context.Context, place string, p Post) (id string, err error)
	// Edit and Delete succeed when the post is gone, and Edit when nothing changes.
	Edit(ctx context.Context, place, id string, p Post) error
	Delete(ctx context.Context, place, id string) error
	Upload(ctx context.Context, place string, file chat.File) error
}

// Receiver is a platform that can also send its events as requests.
type Receiver interface {
	// Receive checks a request's proof before anything else, and returns the text to answer with.
	Receive(ctx context.Context, header http.Header, body []byte, in Inbox) (string, error)
}

// Traits are a platform's limits.
type Traits struct {
	// MaxText is the most that a post may weigh, as the sum of Weigh over its text.
	MaxText int
	Weigh   func(rune) int
	MaxFile int
	// Redelivers says that a message comes again if it was not taken.
	Redelivers bool
}

// Post is one message of the bot's. Its text is Markdown, and must mention nobody and load no preview of a link.
type Post struct {
	Text string
	// Approval, if set, gets the post a button for each of [Post.Buttons].
	Approval string
}

// Button is a choice under a post. Its value is what [Inbox.Press] is given.
type Button struct{ Label, Value string }

// Buttons are the post's: none, or one that approves and one that denies.
func (p Post) Buttons() []Button {
	if p.Approval == "" {
		return nil
	}
	return []Button{{"Approve", approve + ":" + p.Approval}, {"Deny", deny + ":" + p.Approval}}
}

// Message is what a person wrote.
type Message struct {
	// ID is the same each time that the message is delivered.
	ID string
	// User and Channel are the ids that the lists in agent.yaml have.
	User, Channel string
	// Name is what the person is called, if the platform says.
	Name  string
	Place string
	// Direct says that only the user can read the place, Mentioned that the message names the bot, and InThread
	// that the place is a thread, in which one mention does for all that follows.
	Direct, Mentioned, InThread bool
	Text                        string
	Files                       []Attachment
	// Open, if set, is called once the message is admitted, and returns the place to use instead.
	Open func(context.Context) (string, error)
}

// Attachment is a file that has not been fetched.
type Attachment struct {
	Name, MediaType string
	// Size is 0 if the platform does not say.
	Size  int64
	Fetch func(context.Context, io.Writer) error
}

// Limited is a platform's demand for a wait.
type Limited struct{ Wait time.Duration }

func (l Limited) Error() string { return "rate limited for " + l.Wait.String() }

// ErrRefused marks a failure that will last until someone changes a token or a permission.
var ErrRefused = errors.New("refused")

// Refused returns err as one that is [ErrRefused].
func Refused(err error) error { return fmt.Errorf("%w: %w", ErrRefused, err) }

// Do sends a request whose address may hold a secret, which its error leaves out.
func Do(ctx context.Context, client *http.Client, method, address string, form io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, form)
	var response *http.Response
	if err == nil {
		if form != nil {
			request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		}
		response, err = client.Do(request)
	}
	if err != nil {
		return nil, netguard.WithoutURL(err)
	}
	return response, nil
}

// Download copies a file from an address that the platform gave.
func Download(ctx context.Context, client *http.Client, address string, to io.Writer) error {
	response, err := Do(ctx, client, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the download was answered with %d", response.StatusCode)
	}
	_, err = io.Copy(to, response.Body)
	return err
}
