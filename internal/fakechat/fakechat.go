// Package fakechat plays Slack, Discord and Telegram on loopback. It refuses what they refuse, and fails the test
// when a post could mention a whole channel or load a link, or when a demand to wait is ignored.
package fakechat

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/cast-runtime/cast/internal/clock"
)

// The secrets that each fake knows. The token has the form of Telegram's.
const (
	Token    = "4242:the-bots-own-token"
	AppToken = "xapp-the-apps-own-token"
	Proof    = "the-proof-of-each-request"
)

const (
	self = "4242"
	// retryAfter is what a rate limit asks for, in seconds.
	retryAfter = 5
)

type object = map[string]any

// Message is what a person writes. With no Channel, it is a direct one.
type Message struct {
	User, Channel, Text string
	Mention, FromBot    bool
	// After, if set, is an earlier message whose conversation this one is in.
	After *Sent
	// Files are its attachments. Telegram takes only one.
	Files []File
}

// Sent is a message that has been written.
type Sent struct {
	// Place is where its reply belongs.
	Place  string
	events []object
}

// File is an attachment in either direction.
type File struct {
	Name, Data string
	// Held, if set, stalls its download until it is closed.
	Held chan struct{}
	// Understated has the platform say that it is one byte long.
	Understated bool
}

// Post is a message of the bot's: a text, with the values of its buttons, or a file.
type Post struct {
	Text    string
	Buttons []string
	File    File

	id, place string
}

// wire is what differs between the platforms. Its methods are called with the server locked.
type wire interface {
	message(m Message, id string) Sent
	press(user, value string) object
	// request is how an event is sent to a webhook.
	request(event object, proof string) (body []byte, header http.Header)
}

// Server is one platform.
type Server struct {
	URL string
	// Webhook, if set, returns the address that events are sent to.
	Webhook func() string

	t     testing.TB
	clock clock.Clock
	wire  wire

	mu      sync.Mutex
	changed chan struct{}
	// connections ends when they are dropped.
	connections context.Context
	drop        context.CancelFunc
	serial      int
	events      []*event
	files       map[string]File
	downloads   []string
	posts       []Post
	whispers    []string
	writes      int
	limits      int
	heldUntil   time.Time
}

type event struct {
	data  object
	taken bool
}

func start(t testing.TB, c clock.Clock, mux *http.ServeMux) *Server {
	s := &Server{t: t, clock: c, changed: make(chan struct{}), serial: 1000, files: map[string]File{}}
	s.connections, s.drop = context.WithCancel(context.Background())
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the platform has no %s %s", r.Method, r.URL.Path)
		http.NotFound(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		s.Drop()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Send writes a message.
func (s *Server) Send(m Message) *Sent {
	s.mu.Lock()
	id := s.newID()
	for i, file := range m.Files {
		s.files[fileID(id, i)] = file
	}
	sent := s.wire.message(m, id)
	s.mu.Unlock()
	s.Repeat(&sent)
	return &sent
}

// Repeat delivers a message again.
func (s *Server) Repeat(sent *Sent) {
	for _, e := range sent.events {
		s.emit(e)
	}
}

// Press presses the button with the value.
func (s *Server) Press(user, value string) { s.emit(s.wire.press(user, value)) }

// Forge sends a direct message to the webhook with another proof, and returns the status.
func (s *Server) Forge(m Message, proof string) int {
	s.mu.Lock()
	sent := s.wire.message(m, s.newID())
	s.mu.Unlock()
	return s.call(sent.events[0], proof)
}

func (s *Server) emit(data object) {
	if s.Webhook != nil {
		if status := s.call(data, Proof); status != http.StatusOK {
			s.t.Errorf("an event was answered with %d", status)
		}
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events = append(s.events, &event{data: data})
	close(s.changed)
	s.changed = make(chan struct{})
}

func (s *Server) call(data object, proof string) int {
	body, header := s.wire.request(data, proof)
	request, _ := http.NewRequest(http.MethodPost, s.Webhook(), bytes.NewReader(body))
	request.Header, request.Close = header, true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	_ = response.Body.Close()
	return response.StatusCode
}

// eventAt waits for the event with the index. It returns nil if ctx ends first.
func (s *Server) eventAt(ctx context.Context, i int) *event {
	for ctx.Err() == nil {
		s.mu.Lock()
		events, changed := s.events, s.changed
		s.mu.Unlock()
		if i < len(events) {
			return events[i]
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil
}

// connection returns a context that ends with the request, or when connections are dropped.
func (s *Server) connection(r *http.Request) (context.Context, context.CancelFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithCancel(s.connections)
	context.AfterFunc(r.Context(), cancel)
	return ctx, cancel
}

// Drop cuts the connections on which events go out.
func (s *Server) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop()
	s.connections, s.drop = context.WithCancel(context.Background())
}

// Limit answers the next n posts and edits with a demand to wait.
func (s *Server) Limit(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limits = n
}

// Posts returns what the bot has in a place.
func (s *Server) Posts(place string) []Post {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.posts), func(p Post) bool { return p.place != place })
}

// Whispers returns what has been shown only to those who pressed a button.
func (s *Server) Whispers() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.whispers)
}

// Downloads names the files that the bot has asked for, in order.
func (s *Server) Downloads() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.downloads)
}

// Writes counts the attempts to post or edit.
func (s *Server) Writes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writes
}

// The methods from here on are called with the server locked.

func (s *Server) newID() string {
	s.serial++
	return strconv.Itoa(s.serial)
}

func (s *Server) limited() bool {
	s.writes++
	if s.clock.Now().Before(s.heldUntil) {
		s.t.Error("a request came before the wait was over")
	}
	if s.limits == 0 {
		return false
	}
	s.limits, s.heldUntil = s.limits-1, s.clock.Now().Add(retryAfter*time.Second)
	return true
}

func (s *Server) add(place string, p Post) string {
	p.place, p.id = place, s.newID()
	s.posts = append(s.posts, p)
	return p.id
}

func (s *Server) find(id string) *Post {
	if at := slices.IndexFunc(s.posts, func(p Post) bool { return p.id == id }); at >= 0 {
		return &s.posts[at]
	}
	return nil
}

func (s *Server) remove(id string) bool {
	before := len(s.posts)
	s.posts = slices.DeleteFunc(s.posts, func(p Post) bool { return p.id == id })
	return len(s.posts) < before
}

// locked makes a handler of a function that returns a status and a body, which is sent as JSON.
func (s *Server) locked(answer func(*http.Request) (int, any)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		status, body := answer(r)
		s.mu.Unlock()
		reply(w, status, body)
	}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", strconv.Itoa(retryAfter))
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
