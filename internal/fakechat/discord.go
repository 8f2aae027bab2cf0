package fakechat

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/tidwall/gjson"

	"github.com/cast-runtime/cast/internal/clock"
)

type discord struct {
	*Server
	// parents has each channel, with its parent if it is a thread.
	parents map[string]string
}

// Discord starts a guild.
func Discord(t testing.TB, c clock.Clock) *Server {
	mux := http.NewServeMux()
	s := discord{start(t, c, mux), map[string]string{}}
	s.wire = s
	mux.HandleFunc("GET /socket/", s.socket)
	mux.HandleFunc("GET /files/{id}", s.serveFile)
	for pattern, answer := range map[string]func(*http.Request) (int, any){
		"GET /gateway": func(*http.Request) (int, any) {
			return http.StatusOK, object{"url": "ws" + strings.TrimPrefix(s.URL, "http") + "/socket"}
		},
		"GET /channels/{channel}":                        s.channel,
		"POST /channels/{channel}/messages":              s.write,
		"PATCH /channels/{channel}/messages/{id}":        s.write,
		"DELETE /channels/{channel}/messages/{id}":       s.delete,
		"POST /channels/{channel}/messages/{id}/threads": s.openThread,
		"POST /interactions/{id}/{token}/callback":       s.respond,
	} {
		mux.HandleFunc(strings.Replace(pattern, " ", " /api/v9", 1), s.locked(func(r *http.Request) (int, any) {
			if pattern != "GET /gateway" && r.Header.Get("Authorization") != "Bot "+Token {
				return http.StatusUnauthorized, object{"code": 0, "message": "401: Unauthorized"}
			}
			return answer(r)
		}))
	}
	return s.Server
}

func (s discord) message(m Message, id string) Sent {
	d := object{"id": id, "type": 0, "content": m.Text, "author": object{"id": m.User, "username": "ann", "bot": m.FromBot}}
	place := id
	switch {
	case m.Channel == "":
		place = "9" + m.User
		d["channel_id"], s.parents[place] = place, ""
	case m.After != nil:
		place = m.After.Place
		d["channel_id"], d["guild_id"], s.parents[place] = place, "1", m.Channel
	default:
		d["channel_id"], d["guild_id"], s.parents[m.Channel] = m.Channel, "1", ""
	}
	if m.Mention {
		d["content"], d["mentions"] = "<@"+self+"> "+m.Text, []object{{"id": self}}
	}
	var files []object
	for i, file := range m.Files {
		files = append(files, object{"filename": file.Name, "content_type": "text/plain", "size": file.statedSize(), "url": s.URL + "/files/" + fileID(id, i)})
	}
	d["attachments"] = files
	return Sent{Place: place, events: []object{{"t": "MESSAGE_CREATE", "d": d}}}
}

func (discord) press(user, value string) object {
	return object{"t": "INTERACTION_CREATE", "d": object{
		"id": "1", "type": 3, "token": "interaction", "member": object{"user": object{"id": user}}, "data": object{"custom_id": value, "component_type": 2},
	}}
}

func (discord) request(object, string) ([]byte, http.Header) {
	panic("Discord sends no messages to a webhook")
}

// socket sends a new session only what happens from then on, and a resumed one what it missed.
func (s discord) socket(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := s.connection(r)
	defer cancel()
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	next, ok := s.greet(ctx, socket)
	if !ok {
		return
	}
	go func() {
		defer cancel()
		for wsjson.Read(ctx, socket, new(object)) == nil && wsjson.Write(ctx, socket, object{"op": 11}) == nil {
		}
	}()
	// An event's sequence number is one more than its index.
	for e := s.eventAt(ctx, next); e != nil; e = s.eventAt(ctx, next) {
		next++
		_ = wsjson.Write(ctx, socket, object{"op": 0, "s": next, "t": e.data["t"], "d": e.data["d"]})
	}
}

func (s discord) greet(ctx context.Context, socket *websocket.Conn) (next int, ok bool) {
	const identify, resume, neededIntents = 2, 6, 1<<9 | 1<<12 | 1<<15
	_ = wsjson.Write(ctx, socket, object{"op": 10, "d": object{"heartbeat_interval": 41250}})
	_, data, err := socket.Read(ctx)
	first := gjson.ParseBytes(data)
	ready := object{"op": 0, "t": "RESUMED", "d": object{}}
	switch op := first.Get("op").Int(); {
	case err != nil:
		return 0, false
	case strings.TrimPrefix(first.Get("d.token").Str, "Bot ") != Token:
		_ = socket.Close(4004, "Authentication failed.")
		return 0, false
	case op == resume && first.Get("d.session_id").Str == "session":
		next = int(first.Get("d.seq").Int())
	case op == identify && first.Get("d.intents").Int()&neededIntents == neededIntents:
		s.mu.Lock()
		next = len(s.events)
		s.mu.Unlock()
		ready["t"], ready["d"] = "READY", object{"session_id": "session", "user": object{"id": self}}
	default:
		s.t.Errorf("the gateway was greeted with op %d", op)
	}
	ready["s"] = next
	return next, wsjson.Write(ctx, socket, ready) == nil
}

func discordRefusal(status, code int) (int, any) {
	return status, object{"code": code, "message": http.StatusText(status)}
}

func readJSON(r *http.Request) gjson.Result {
	body, _ := io.ReadAll(r.Body)
	return gjson.ParseBytes(body)
}

func (s discord) channel(r *http.Request) (int, any) {
	const text, publicThread = 0, 11
	if parent := s.parents[r.PathValue("channel")]; parent != "" {
		return http.StatusOK, object{"id": r.PathValue("channel"), "type": publicThread, "parent_id": parent}
	}
	return http.StatusOK, object{"id": r.PathValue("channel"), "type": text, "parent_id": "1"}
}

func (s discord) openThread(r *http.Request) (int, any) {
	id := r.PathValue("id")
	if name := units(readJSON(r).Get("name").Str); name < 1 || name > 100 {
		return discordRefusal(http.StatusBadRequest, 50035)
	} else if s.parents[id] != "" {
		return discordRefusal(http.StatusBadRequest, 160004)
	}
	s.parents[id] = r.PathValue("channel")
	return http.StatusCreated, object{"id": id}
}

func (s discord) write(r *http.Request) (int, any) {
	const suppressEmbeds = 1 << 2
	if file, found := formFile(r, "files[0]"); found {
		return http.StatusOK, object{"id": s.add(r.PathValue("channel"), Post{File: file})}
	}
	body, id := readJSON(r), r.PathValue("id")
	post := Post{Text: body.Get("content").Str, Buttons: texts(body.Get("components.0.components.#.custom_id"))}
	if body.Get("allowed_mentions.parse").Raw != "[]" || body.Get("flags").Int()&suppressEmbeds == 0 {
		s.t.Errorf("a post could mention everyone or load a link: %s", body)
	}
	switch old := s.find(id); {
	case s.limited():
		return http.StatusTooManyRequests, object{"message": "You are being rate limited.", "retry_after": retryAfter}
	case strings.TrimSpace(post.Text) == "":
		return discordRefusal(http.StatusBadRequest, 50006)
	case units(post.Text) > 2000:
		return discordRefusal(http.StatusBadRequest, 50035)
	case id == "":
		id = s.add(r.PathValue("channel"), post)
	case old == nil:
		return discordRefusal(http.StatusNotFound, 10008)
	default:
		if old.Text = post.Text; body.Get("components").IsArray() {
			old.Buttons = post.Buttons
		}
	}
	return http.StatusOK, object{"id": id}
}

func (s discord) delete(r *http.Request) (int, any) {
	if !s.remove(r.PathValue("id")) {
		return discordRefusal(http.StatusNotFound, 10008)
	}
	return http.StatusNoContent, nil
}

func (s discord) respond(r *http.Request) (int, any) {
	const ephemeral = 1 << 6
	if data := readJSON(r).Get("data"); data.Get("flags").Int()&ephemeral != 0 {
		s.whispers = append(s.whispers, data.Get("content").Str)
	}
	return http.StatusNoContent, nil
}
