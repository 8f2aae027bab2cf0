package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/cast-runtime/cast/memory"
	"github.com/cast-runtime/cast/tools"
)

// Earlier is the conversation before a message, from a client that keeps it and names no session.
type Earlier struct {
	// Asked and Answer are its last exchange, as [memory.ThreadKey] takes them.
	Asked, Answer string
	// Place, if the door knows it, is where that exchange is stored.
	Place memory.Place
	// Likely is the run of that exchange, if the door has seen it. Its session may have gone on since, or been
	// deleted and its id used again.
	Likely memory.Header
	// Lines is called only for a conversation that is not stored.
	Lines func() ([]memory.Line, error)
}

var errMovedOn = errors.New("the session has had another turn")

// place submits a request to the session that has exactly its earlier conversation. That is the one in which
// it took place, or a fork if that has gone on since, or else a new one that is made from the client's copy.
func (e *Engine) place(ctx context.Context, request *Request) (*Run, error) {
	if request.Earlier == nil {
		return e.submit(ctx, request)
	}
	if at := request.Earlier.Likely; at.Session != "" {
		guess := *request
		guess.Session, guess.after, guess.afterRun = at.Session, at.Turn, at.ID
		if r, err := e.submit(ctx, &guess); !errors.Is(err, errMovedOn) {
			return r, err
		}
	}
	return e.placeAfter(ctx, request, request.Earlier)
}

func (e *Engine) placeAfter(ctx context.Context, request *Request, earlier *Earlier) (*Run, error) {
	var err error
	at, found := earlier.Place, true
	if at.Session == "" {
		if at, found, err = e.Journal.Thread(ctx, memory.ThreadKey(request.Caller.Name, earlier.Asked, earlier.Answer)); err != nil {
			return nil, err
		}
	}

	var s memory.Session
	if found {
		request.Session, request.after = at.Session, at.Turn
		if r, err := e.submit(ctx, request); !errors.Is(err, errMovedOn) {
			return r, err
		}
		s, err = e.ForkSession(ctx, request.Caller, at.Session, "", at.Turn)
	} else {
		s, err = e.adopt(*request)
	}
	if err != nil {
		return nil, err
	}
	request.Session, request.after = s.ID, 0
	return e.submit(ctx, request)
}

// adopt makes a session from the client's copy of a conversation. Its files are not put in the workspace.
func (e *Engine) adopt(request Request) (memory.Session, error) {
	lines, err := request.Earlier.Lines()
	if err == nil {
		err = checkTranscript(lines) // before any work on its images
	}
	if err != nil {
		return memory.Session{}, err
	}
	for i := range lines {
		line, files := &lines[i], lines[i].Images
		line.Images = nil
		for _, file := range files {
			if picture, err := tools.ForModel(file.Name, file.Data); err == nil {
				line.Images = append(line.Images, memory.Image{Name: picture.Name, MediaType: picture.MediaType, Data: picture.Data})
			} else {
				line.Text += fmt.Sprintf("\n[Attached then, and no longer at hand: %q.]", cmp.Or(file.Name, file.MediaType))
			}
		}
	}
	return e.CreateSession(request.Caller, memory.Session{Owner: request.Caller.Name, User: request.User}, lines)
}
