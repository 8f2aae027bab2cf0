package admin

import (
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
)

// nothing is the input of an operation that takes none, and the output of one that answers 204.
type nothing = struct{}

// answer is an output that is only a JSON body.
type answer[T any] struct{ Body T }

// reply turns a call's results into a handler's.
func reply[T any](body T, err error) (*answer[T], error) { return &answer[T]{body}, err }

// byID is the input of an operation that takes only the id in its path.
type byID struct {
	ID string `path:"id"`
}

// byName is the input of an operation that takes only the name in its path.
type byName struct {
	Name string `path:"name"`
}

// Paging is embedded in the input of a list.
type Paging struct {
	Cursor string `query:"cursor" doc:"The next of the page before."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100" doc:"The most items to return."`
}

// page is the shape of every list.
type page[T any] struct {
	Items []T     `json:"items"`
	Next  *string `json:"next" doc:"The cursor of the following page, or null on the last."`
}

// list turns items and the following page's cursor, if there is one, into a handler's results.
func list[T any](items []T, next string, err error) (*answer[page[T]], error) {
	if next == "" {
		return reply(page[T]{Items: items}, err)
	}
	return reply(page[T]{items, &next}, err)
}

// pageOf is [list] for items that are all at hand, each with a key of its own.
func pageOf[T any](all []T, paging Paging, key func(T) string) (*answer[page[T]], error) {
	if paging.Cursor != "" {
		last := slices.IndexFunc(all, func(item T) bool { return key(item) == paging.Cursor })
		if last < 0 {
			return nil, fault.New(fault.Invalid, "cursor: is no longer in the list; start again without it")
		}
		all = all[last+1:]
	}
	if len(all) > paging.Limit {
		return list(all[:paging.Limit], key(all[paging.Limit-1]), nil)
	}
	return list(all, "", nil)
}

// Exchange is embedded in the input of an operation that needs the request itself.
type Exchange struct {
	request  *http.Request
	response http.ResponseWriter
}

// Resolve is huma's hook for seeing the request.
func (e *Exchange) Resolve(ctx huma.Context) []error {
	e.request, e.response = humago.Unwrap(ctx)
	return nil
}

// Upload is embedded in the input of an operation that takes raw bytes, which [accepts] declares.
type Upload struct{ Exchange }

// bytes returns a body of up to [web.MaxBody].
func (u *Upload) bytes() ([]byte, error) { return web.ReadUpTo(u.request, web.MaxBody) }

// stream hands read a body of up to limit bytes, and reports a longer one in place of read's error.
func (u *Upload) stream(limit int64, read func(io.Reader) error) error {
	tooLarge := fault.New(fault.TooLarge, "the upload is larger than %d MiB", limit>>20)
	if u.request.ContentLength > limit {
		return tooLarge
	}
	body := http.MaxBytesReader(nil, u.request.Body, limit)
	err := read(patientReader{body, http.NewResponseController(u.response)})
	if err != nil {
		// The reader repeats its own failure, which read may have reworded.
		if _, again := body.Read(nil); errors.As(again, new(*http.MaxBytesError)) {
			return tooLarge
		}
	}
	return err
}

// patientReader lets an upload take as long as it needs, provided that it does not stall.
type patientReader struct {
	body    io.Reader
	control *http.ResponseController
}

func (r patientReader) Read(p []byte) (int, error) {
	_ = r.control.SetReadDeadline(time.Now().Add(time.Minute)) // fails only on a closed connection
	n, err := r.body.Read(p)
	if err == io.EOF {
		_ = r.control.SetReadDeadline(time.Time{}) // or it would cancel the request
	}
	return n, err
}

// download is the output of an operation that returns raw bytes, which [produces] declares.
type download struct {
	ETag string `header:"ETag"`
	Body func(huma.Context)
}

// file returns a download that write fills. It is always an attachment, so that no browser runs it.
func (d *Door) file(mediaType, name string, write func(io.Writer) error) *download {
	return &download{Body: func(ctx huma.Context) {
		r, w := humago.Unwrap(ctx)
		w.Header().Set("Content-Type", mediaType)
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
		if err := write(w); err != nil {
			web.Disclose(d.Log, r, err)
			panic(http.ErrAbortHandler) // the status may have gone out, and the file must not look whole
		}
	}}
}

// bytes is [Door.file] for what is all at hand.
func (d *Door) bytes(mediaType, name, tag string, data []byte) *download {
	out := d.file(mediaType, name, func(w io.Writer) error {
		_, _ = w.Write(data) // a client that has left is nobody's fault
		return nil
	})
	out.ETag = strconv.Quote(tag)
	return out
}

// events is the output of an operation that streams values of T as server-sent events.
type events[T any] struct{ Body func(huma.Context) }

func (events[T]) eventType() reflect.Type { return reflect.TypeFor[T]() }

// follow returns a stream that lasts until produce returns. send with no values keeps an idle stream
// open, and fails once the client has left.
func follow[T any](produce func(ctx context.Context, send func(...T) error)) *events[T] {
	return &events[T]{func(ctx huma.Context) {
		_, w := humago.Unwrap(ctx)
		stream := web.NewEventStream(w)
		send := func(values ...T) error {
			for _, value := range values {
				data, err := jsonx.Marshal(value)
				if err != nil {
					return err
				}
				stream.Add(data)
			}
			return stream.Flush()
		}
		if send() == nil {
			produce(ctx.Context(), send)
		}
	}}
}

// pageOrEvents is the output of a list that can also be followed.
type pageOrEvents[T any] events[T]

func (pageOrEvents[T]) eventType() reflect.Type { return reflect.TypeFor[T]() }
func (pageOrEvents[T]) pageType() reflect.Type  { return reflect.TypeFor[page[T]]() }

func asEvents[T any](stream *events[T]) *pageOrEvents[T] { return (*pageOrEvents[T])(stream) }

func asPage[T any](items []T) *pageOrEvents[T] {
	return &pageOrEvents[T]{func(ctx huma.Context) {
		ctx.SetHeader("Content-Type", jsonType)
		_ = writeJSON(ctx.BodyWriter(), page[T]{Items: items}) // the types of the API always encode
	}}
}
