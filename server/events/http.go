package events

import (
	"bytes"
	"mime"
	"net/http"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/labstack/echo/v5"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/event"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/web"
)

func (d *Door) serveQuery(c *echo.Context) error {
	t, err := d.readQuery(c.Request())
	if err != nil {
		return err
	}
	return d.stream(c, t)
}

// readQuery stands apart so that the body is not kept for as long as the stream lasts.
func (d *Door) readQuery(r *http.Request) (*teller, error) {
	var q event.Query
	if err := readJSON(r, &q); err != nil {
		return nil, err
	}
	key, err := web.Guard(r, web.IdempotencyKey)
	if err != nil {
		return nil, err
	}
	return d.query(r.Context(), &q, key, r.Header.Get("Last-Event-Id"))
}

// refuseQuery is for the routes that act. They take no parameters, and one such as dry_run must not be passed over.
func refuseQuery(r *http.Request) error {
	if r.URL.RawQuery != "" {
		return fault.New(fault.Invalid, "this route takes no query parameters: leave out the ? and what follows it")
	}
	return nil
}

func readJSON(r *http.Request, into any) error {
	if err := refuseQuery(r); err != nil {
		return err
	}
	body, err := web.ReadBody(r)
	if err != nil {
		return err
	}
	return decode(body, into)
}

func (d *Door) serveRun(c *echo.Context) error {
	r := c.Request()
	t, err := d.follow(r.Context(), c.Param("id"), r.Header.Get("Last-Event-Id"))
	if err != nil {
		return err
	}
	return d.stream(c, t)
}

func (d *Door) stream(c *echo.Context, t *teller) error {
	if t.done() && len(t.batch) == 0 {
		return c.NoContent(http.StatusNoContent) // which tells an EventSource not to come back
	}
	out := web.NewEventStream(c.Response())
	defer out.End()
	for addEvents(out, t.batch...); !t.done() && out.Flush() == nil; addEvents(out, t.batch...) {
		if err := t.advance(c.Request().Context()); err != nil {
			addEvents(out, d.refusal(c.Request(), err))
			break
		}
	}
	return nil
}

func addEvents(out *web.EventStream, events ...event.Event) {
	for i := range events {
		out.Field("id", events[i].ID)
		out.Field("event", string(events[i].Type))
		out.Add(encode(&events[i]))
	}
}

// serveSession tells a session's runs as they stand, and does not wait for those that are unfinished.
func (d *Door) serveSession(c *echo.Context) error {
	r, id := c.Request(), web.PathValue(c, "id")
	last, err := strconv.Atoi(c.QueryParamOr("last", "0"))
	if err != nil || last < 0 {
		return fault.New(fault.Invalid, "last must be a number of runs")
	}
	runs, err := d.Engine.SessionRuns(r.Context(), access.From(r.Context()), id, last)
	if err != nil {
		return err
	}

	out := web.NewEventStream(c.Response())
	defer out.End()
	for _, run := range runs {
		t, err := d.newTeller(run, position{})
		if err == nil {
			err = r.Context().Err()
		}
		if err != nil {
			addEvents(out, d.refusal(r, err))
			break
		}
		if addEvents(out, t.batch...); out.Flush() != nil {
			break
		}
	}
	return nil
}

func (d *Door) serveCancel(c *echo.Context) error {
	if err := refuseQuery(c.Request()); err != nil {
		return err
	}
	if err := d.cancel(c.Request().Context(), c.Param("id")); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (d *Door) serveDecision(c *echo.Context) error {
	var verdict event.Verdict
	if err := readJSON(c.Request(), &verdict); err != nil {
		return err
	}
	if err := d.decide(c.Request().Context(), c.Param("id"), verdict); err != nil {
		return err
	}
	return c.NoContent(http.StatusNoContent)
}

func (d *Door) serveFile(c *echo.Context) error {
	ctx := c.Request().Context()
	r, err := d.Engine.FindOutline(ctx, access.From(ctx), c.Param("id"))
	if err != nil {
		return err
	}
	run := r.Snapshot()
	files := slices.Concat(run.Last().Files, uploads(run))
	at := slices.IndexFunc(files, func(f chat.File) bool { return f.Hash == c.Param("hash") })
	if at < 0 {
		return fault.New(fault.NotFound, "run %s has no such file: use the url of one of its file events", run.ID)
	}
	data, err := d.Engine.Journal.FileData(ctx, run.ID, files[at])
	if err != nil {
		return err
	}
	// The model wrote the file, so a browser must not run it as a page of this origin.
	file, header := files[at], c.Response().Header()
	header.Set("Content-Type", file.MediaType)
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(file.Name)}))
	header.Set("Content-Security-Policy", "sandbox")
	header.Set("X-Content-Type-Options", "nosniff")
	http.ServeContent(c.Response(), c.Request(), "", time.Time{}, bytes.NewReader(data))
	return nil
}
