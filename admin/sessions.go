package admin

import (
	"context"
	"net/http"
	"time"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/memory"
)

func (d *Door) registerSessions(a *api) {
	named[memory.Line](a, "Message")
	created := status(http.StatusCreated)
	route(a, access.Read, "GET /admin/sessions", "listSessions", "List sessions, the latest active first", d.listSessions)
	route(a, access.Admin, "POST /admin/sessions", "createSession", "Start an empty session", d.createSession, created)
	route(a, access.Read, "GET /admin/sessions/{id}", "getSession", "Read a session with its messages", d.getSession)
	route(a, access.Admin, "PATCH /admin/sessions/{id}", "renameSession", "Rename a session", d.renameSession)
	route(a, access.Admin, "DELETE /admin/sessions/{id}", "deleteSession", "Delete a session with its runs and files", d.deleteSession)
	route(a, access.Admin, "POST /admin/sessions/{id}/fork", "forkSession", "Copy a session, to go on another way", d.forkSession, created)
	route(a, access.Read, "GET /admin/sessions/{id}/export", "exportSession", "Export a session's conversation", d.exportSession)
	route(a, access.Admin, "POST /admin/sessions/import", "importSession", "Make a session from an export", d.importSession, created, acceptsJSON[sessionExport](a))
}

// Session is a conversation as a list shows it.
type Session struct {
	ID        string    `json:"id" doc:"The contextId of its A2A messages."`
	Name      string    `json:"name"`
	Topic     string    `json:"topic" doc:"One line by the model, which comes soon after the session is first listed."`
	Title     string    `json:"title" doc:"The name, or else the topic, or else the first words."`
	Owner     string    `json:"owner" doc:"The principal that can go on with it."`
	User      string    `json:"user,omitzero"`
	Turns     int       `json:"turns"`
	Usage     usage     `json:"usage" doc:"The sum of its runs'."`
	CreatedAt time.Time `json:"created_at"`
	ActiveAt  time.Time `json:"active_at"`
}

func (d *Door) showSession(ctx context.Context, s memory.Session, err error) (Session, error) {
	if err != nil {
		return Session{}, err
	}
	title, err := d.Engine.Journal.Title(ctx, s)
	if err != nil {
		return Session{}, err
	}
	used, err := d.Engine.Journal.SessionUsage(ctx, s.ID)
	return Session{s.ID, s.Name, s.Topic, title, s.Owner, s.User, s.Turns, showUsage(used), s.CreatedAt, s.ActiveAt}, err
}

func (d *Door) listSessions(ctx context.Context, in *struct {
	Paging
	Owner string `query:"owner"`
	Name  string `query:"name"`
	IDEnd string `query:"id_end" doc:"Only sessions whose id ends with this."`
},
) (*answer[page[Session]], error) {
	if err := checkOwner(ctx, in.Owner); err != nil {
		return nil, err
	}
	found, next, err := d.Engine.Journal.Sessions(ctx, memory.SessionFilter{Owner: in.Owner, Name: in.Name, IDEnd: in.IDEnd}, in.Cursor, in.Limit)
	d.Engine.StartTopics(found)
	items := make([]Session, len(found))
	for i, s := range found {
		items[i], err = d.showSession(ctx, s, err)
	}
	return list(items, next, err)
}

type sessionRequest struct {
	Name  string `json:"name,omitzero"`
	Owner string `json:"owner,omitzero" doc:"The name of the token that will chat in it. For ADMIN_TOKEN the default is owner, which is AUTH_TOKEN; for others it is their own."`
	User  string `json:"user,omitzero" doc:"The person that its messages are sent for."`
}

func (d *Door) createSession(ctx context.Context, in *struct{ Body sessionRequest }) (*answer[Session], error) {
	s, err := d.Engine.CreateSession(access.From(ctx), memory.Session{Name: in.Body.Name, Owner: in.Body.Owner, User: in.Body.User}, nil)
	return reply(d.showSession(ctx, s, err))
}

type transcript struct {
	Session
	Messages []memory.Line `json:"messages"`
}

func (d *Door) getSession(ctx context.Context, in *struct {
	ID   string `path:"id"`
	Last int    `query:"last" minimum:"1" doc:"Only the messages of this many turns, from the end."`
},
) (*answer[transcript], error) {
	s, lines, err := d.Engine.Transcript(ctx, access.From(ctx), in.ID, in.Last)
	shown, err := d.showSession(ctx, s, err)
	return reply(transcript{shown, lines}, err)
}

type renaming struct {
	Name string `json:"name" doc:"An empty one takes the name away."`
}

func (d *Door) renameSession(ctx context.Context, in *struct {
	ID   string `path:"id"`
	Body renaming
},
) (*answer[Session], error) {
	s, err := d.Engine.RenameSession(ctx, access.From(ctx), in.ID, in.Body.Name)
	return reply(d.showSession(ctx, s, err))
}

func (d *Door) deleteSession(ctx context.Context, in *byID) (*nothing, error) {
	return nil, d.Engine.DeleteSession(ctx, access.From(ctx), in.ID)
}

type forkRequest struct {
	Name string `json:"name,omitzero"`
	Turn int    `json:"turn,omitzero" minimum:"1" doc:"The last turn to copy. The default is all that have finished."`
}

func (d *Door) forkSession(ctx context.Context, in *struct {
	ID   string `path:"id"`
	Body forkRequest
},
) (*answer[Session], error) {
	s, err := d.Engine.ForkSession(ctx, access.From(ctx), in.ID, in.Body.Name, in.Body.Turn)
	return reply(d.showSession(ctx, s, err))
}
