package admin

import (
	"context"
	"unicode/utf8"

	"github.com/cast-runtime/cast/engine"
	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
	"github.com/cast-runtime/cast/memory"
)

// The largest import is what a runtime with 512 MiB can take in.
const (
	maxImport       = 64 << 20
	maxImportValues = 1_000_000
	// maxTurnSize is lower because a turn, less its images, is one row, which is copied on its way to the disk.
	maxTurnSize = 16 << 20
)

type sessionExport struct {
	Name     string              `json:"name,omitzero"`
	Topic    string              `json:"topic,omitzero"`
	User     string              `json:"user,omitzero"`
	Messages []memory.Line       `json:"messages"`
	Children []memory.ChildLines `json:"children,omitzero" doc:"What its sub-agents and branches said. They are no part of the conversation, so an import leaves them out."`
}

func (d *Door) exportSession(ctx context.Context, in *byID) (*answer[sessionExport], error) {
	s, lines, err := d.Engine.Export(ctx, access.From(ctx), in.ID)
	if err != nil {
		return nil, err
	}
	children, err := d.Engine.ExportChildren(ctx, s)
	return reply(sessionExport{s.Name, s.Topic, s.User, lines, children}, err)
}

func (d *Door) importSession(ctx context.Context, in *struct {
	Owner string `query:"owner" doc:"As when starting a session."`
	Upload
},
) (*answer[Session], error) {
	body, err := web.ReadUpTo(in.request, maxImport)
	if err != nil {
		return nil, err
	}
	export, err := decodeExport(body)
	if err != nil {
		return nil, err
	}
	wanted := memory.Session{Name: export.Name, Topic: export.Topic, User: export.User, Owner: in.Owner}
	s, err := d.Engine.CreateSession(access.From(ctx), wanted, export.Messages)
	return reply(d.showSession(ctx, s, err))
}

// decodeExport stands in for huma, which would hold the body three times over and keep an error for each wrong
// value. [memory.Replay] checks what the types do not.
func decodeExport(body []byte) (sessionExport, error) {
	body, err := plainJSON(web.Trim(body))
	if err == nil {
		err = checkImportFits(body)
	}
	if err != nil {
		return sessionExport{}, err
	}
	var decoded struct {
		sessionExport
		Children jsonx.Span `json:"children"`
	}
	if err := jsonx.UnmarshalStrict(body, &decoded); err != nil {
		return sessionExport{}, fault.New(fault.Invalid, "the body is not an export of a session's messages: %s", jsonx.Explain(err))
	} else if decoded.Messages == nil {
		return sessionExport{}, fault.New(fault.Invalid, "messages: is missing; send what GET /admin/sessions/{id}/export returns")
	}
	return decoded.sessionExport, nil
}

// checkImportFits measures an export without decoding its text. It leaves wrong types for the decoder to name.
func checkImportFits(body []byte) error {
	if !utf8.Valid(body) { // each such byte would be decoded to three
		return fault.New(fault.Invalid, "the body is not UTF-8: save the export in that encoding")
	}
	tooMuch := func(most int, what string) error {
		return fault.New(fault.TooLarge, "an import can have at most %d %s; a backup moves more", most, what)
	}
	if jsonx.Exceeds(body, maxImportValues) {
		return tooMuch(maxImportValues, "JSON values")
	}
	var outline struct {
		Messages []jsonx.Span `json:"messages"`
	}
	_ = jsonx.UnmarshalLoose(body, &outline)
	turns, turnSize := 0, 0
	for _, message := range outline.Messages {
		role, size := measure(message.In(body))
		if role == chat.User {
			turns, turnSize = turns+1, 0
		}
		if turnSize += size; turnSize > maxTurnSize {
			return tooMuch(maxTurnSize>>20, "MiB in one turn, besides its images")
		} else if err := engine.CheckImport(len(outline.Messages), turns); err != nil {
			return err
		}
	}
	return nil
}

// measure returns a message's role, and about what it adds to its turn's row.
func measure(message jsonx.Raw) (role chat.Role, size int) {
	const reference = 128 // which the row has in place of an image's bytes
	var outline struct {
		Role   chat.Role `json:"role"`
		Images []struct {
			Data jsonx.Span `json:"data"`
		} `json:"images"`
	}
	_ = jsonx.UnmarshalLoose(message, &outline)
	size = len(message)
	for _, image := range outline.Images {
		size += reference - len(image.Data.In(message))
	}
	return outline.Role, size
}
