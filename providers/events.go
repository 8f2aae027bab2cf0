package providers

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/cast-runtime/cast/internal/jsonx"
)

// maxEvent bounds one event of a stream, all that the model writes in a reply, and all else that is kept of one.
const maxEvent = 16 << 20

var (
	errCut       = errors.New("the stream ended before the reply did")
	errNotAModel = errors.New("the response is neither events nor JSON")
	// errDone is how a decoder says that it has had the last event.
	errDone = errors.New("done")
)

// decoder reads one format's events into a draft.
type decoder interface {
	// event takes a JSON object, which it does not keep. If that is not whole, event changes nothing
	// and fails with [io.ErrUnexpectedEOF].
	event(data []byte) error
	// state is what the provider wants back with the reply, or nil.
	state() jsonx.Raw
}

// lineBuffers fit a usual event, and no more, since every open stream holds one.
var lineBuffers = sync.Pool{New: func() any { return new([512]byte) }}

// readEvents gives the decoder each event of a stream, and fails unless the reply is complete.
func readEvents(body io.Reader, decoder decoder, d *draft) error {
	buffer := lineBuffers.Get().(*[512]byte)
	defer lineBuffers.Put(buffer)
	lines := bufio.NewScanner(body)
	lines.Buffer(buffer[:], maxEvent)

	events := eventReader{decoder: decoder}
	var err error
	for err == nil && lines.Scan() {
		if err = events.line(lines.Bytes()); d.size() > maxEvent || d.kept > maxEvent || len(events.partial) > maxEvent {
			return errTooLong
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errTooLong
	}
	if err == nil {
		err = events.line(nil)
	}
	switch {
	case errors.Is(err, errDone):
		return nil
	case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
		return err
	case d.finish != "" && len(d.calls) == 0, d.finish != "" && err == nil:
		return nil // only the usage can be missing
	case lines.Err() != nil:
		return lines.Err()
	case events.foreign && !events.any:
		return errNotAModel
	}
	return errCut
}

// eventReader takes server-sent events, and also bare JSON from a server that does not stream. It acts
// on a line of data at once, since not every server puts an empty line after one.
type eventReader struct {
	decoder decoder
	// partial is an event that goes on over several lines.
	partial []byte
	// failing says that the event is named "error".
	failing bool
	// any says that there was an event, and foreign that there was a line that no stream has.
	any, foreign bool
}

func (r *eventReader) line(line []byte) error {
	data, isData := bytes.CutPrefix(bytes.TrimPrefix(line, []byte("\ufeff")), []byte("data:"))
	data = bytes.TrimSpace(data)
	switch {
	case len(data) == 0 && !isData:
		whole := r.partial
		r.partial, r.failing = nil, false
		if bytes.HasPrefix(whole, []byte("[")) {
			return complain(whole) // only Gemini's errors come in a list
		} else if whole != nil {
			return r.event(whole)
		}
	case len(data) == 0, data[0] == ':':
	case r.partial != nil:
		r.partial = append(append(r.partial, '\n'), data...)
	case r.failing && isData, bytes.HasPrefix(data, []byte("error:")):
		return complain(data)
	case data[0] == '{':
		r.any = true
		err := r.event(data)
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		r.partial = bytes.Clone(data)
	case string(data) == "[DONE]":
		return errDone
	case bytes.HasPrefix(data, []byte("[{")), string(data) == "[":
		r.partial = bytes.Clone(data)
	case bytes.HasPrefix(data, []byte("event:")):
		r.failing = bytes.HasSuffix(data, []byte("error"))
	case data[0] == '<':
		r.foreign = true
	}
	return nil
}

func (r *eventReader) event(data []byte) error {
	if jsonx.Bounded(data) != nil {
		return errTooLong
	}
	return r.decoder.event(data)
}
