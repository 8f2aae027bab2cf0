package openai

import (
	"bytes"
	"net/http"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/web"
)

// The openings of this many requests are kept, if their size is within these bounds.
const (
	keptOpenings    = 8
	smallestOpening = 4 << 10
	largestOpening  = 1 << 20
)

// messageList is a request's messages, and their place in its body: from the end of the member's name to the
// closing bracket.
type messageList struct {
	all        []message
	start, end int
}

func (l *messageList) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	l.start = int(in.InputOffset())
	err := json.UnmarshalDecode(in, &l.all)
	l.end = int(in.InputOffset()) - len("]")
	for i := range l.all {
		l.all[i].seal()
	}
	return err
}

// opening is a request's body up to the end of its last message. Whoever takes one may add to it.
type opening struct {
	caller   string
	body     []byte
	messages messageList
}

// resent decodes requests. A client sends the whole conversation with each turn, so a body mostly opens as
// the last one did, and only the rest of it needs decoding.
type resent struct {
	mu       sync.Mutex
	openings []*opening
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (r *resent) read(caller string, from *http.Request) (*request, error) {
	buffer := buffers.Get().(*bytes.Buffer)
	body, err := web.ReadJSON(buffer, from)
	if buffer.Cap() <= 2*largestOpening {
		defer buffers.Put(buffer)
	}
	if err != nil {
		return nil, err
	}
	in, err := r.decode(caller, body)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the request cannot be read: %s", jsonx.Explain(err))
	}
	return in, nil
}

// decode keeps the messages that it returns, so the caller must not change them. It keeps nothing of body.
func (r *resent) decode(caller string, body []byte) (*request, error) {
	o := r.take(caller, body)
	in := o.resume(body)
	if in == nil {
		in, o = &request{}, &opening{caller: caller}
		if err := jsonx.Unmarshal(body, in); err != nil {
			return nil, err
		}
	}
	if list := in.Messages; len(list.all) > 0 && list.end >= smallestOpening && len(body) <= largestOpening {
		o.body, o.messages = append(o.body, bytes.TrimRight(body[len(o.body):list.end], " \t\r\n")...), list
		r.keep(o)
	}
	return in, nil
}

// take returns nil if body has none of the caller's openings.
func (r *resent) take(caller string, body []byte) *opening {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, o := range r.openings {
		if o.caller == caller && bytes.HasPrefix(body, o.body) {
			r.openings = slices.Delete(r.openings, i, i+1)
			return o
		}
	}
	return nil
}

func (r *resent) keep(o *opening) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.openings) == keptOpenings {
		r.openings = slices.Delete(r.openings, 0, 1)
	}
	r.openings = append(r.openings, o)
}

// resume decodes body with one empty message standing in for the known ones. It returns nil if the whole has to
// be read: for an error that names the right place, or because a second list of messages replaces the first.
func (o *opening) resume(body []byte) *request {
	if o == nil {
		return nil
	}
	var in request
	short := slices.Concat(body[:o.messages.start], []byte(":[{}"), body[len(o.body):])
	if jsonx.Unmarshal(short, &in) != nil || in.Messages.start != o.messages.start {
		return nil
	}
	in.Messages.all = append(o.messages.all, in.Messages.all[1:]...) //nolint:gocritic // earlier requests see only their own part
	in.Messages.end += len(body) - len(short)
	return &in
}
