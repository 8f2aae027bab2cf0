package web

import "net/http"

const maxPending = 64 << 10

// EventStream writes server-sent events. They are gathered, and go out together on Flush.
type EventStream struct {
	w       http.ResponseWriter
	control *http.ResponseController
	pending []byte
}

// NewEventStream begins the response.
func NewEventStream(w http.ResponseWriter) *EventStream {
	header := w.Header()
	header.Set("Content-Type", "text/event-stream")
	header.Set("Cache-Control", "no-cache")
	header.Set("X-Accel-Buffering", "no") // nginx would hold the events back
	w.WriteHeader(http.StatusOK)
	return &EventStream{w: w, control: http.NewResponseController(w)}
}

// Field gives the next event an id or a type, unless the value is empty. It is one line.
func (s *EventStream) Field(name, value string) {
	if value != "" {
		s.pending = append(append(append(append(s.pending, name...), ": "...), value...), '\n')
	}
}

// Add queues an event. data is JSON on one line. What is too much to gather is written at once, so a
// client that stalls keeps one large event in memory and not a whole batch.
func (s *EventStream) Add(data []byte) {
	s.pending = append(s.pending, "data: "...)
	if len(s.pending)+len(data) > maxPending {
		_ = s.write() // a failure lasts, and Flush reports it
		s.pending = data
		_ = s.write()
	} else {
		s.pending = append(s.pending, data...)
	}
	s.pending = append(s.pending, "\n\n"...)
}

// Flush sends the queued events or, if there are none, a comment that keeps proxies from hanging up.
func (s *EventStream) Flush() error {
	if len(s.pending) == 0 {
		s.pending = append(s.pending, ": keep-alive\n\n"...)
	}
	if err := s.write(); err != nil {
		return err
	}
	return s.control.Flush()
}

// End is the last Flush of a handler that is about to return. The events go out with the end of the response,
// which saves a packet.
func (s *EventStream) End() {
	_ = s.write() // a client that has left is nobody's fault
}

func (s *EventStream) write() error {
	_, err := s.w.Write(s.pending)
	s.pending = nil // an open stream holds no buffer
	return err
}
