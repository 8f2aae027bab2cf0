package fakechat

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/tidwall/gjson"

	"github.com/cast-runtime/cast/internal/clock"
)

type slack struct{ *Server }

// Slack starts a workspace.
func Slack(t testing.TB, c clock.Clock) *Server {
	mux := http.NewServeMux()
	s := slack{start(t, c, mux)}
	s.wire = s
	mux.HandleFunc("POST /api/{method}", s.locked(s.api))
	mux.HandleFunc("GET /socket", s.socket)
	mux.HandleFunc("GET /files/{id}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+Token {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		s.serveFile(w, r)
	})
	mux.HandleFunc("POST /files/{id}", s.locked(func(r *http.Request) (int, any) {
		s.files[r.PathValue("id")], _ = formFile(r, "file")
		return http.StatusOK, "OK"
	}))
	return s.Server
}

func (s slack) message(m Message, id string) Sent {
	channel, thread := cmp.Or(m.Channel, "D"+m.User), id+".0"
	text := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(m.Text)
	if m.Mention {
		text = "<@" + self + "> " + text
	}
	e := object{"type": "message", "user": m.User, "channel": channel, "ts": thread, "text": text, "channel_type": "channel"}
	if m.Channel == "" {
		e["channel_type"] = "im"
	}
	if m.After != nil {
		_, thread, _ = strings.Cut(m.After.Place, "/")
		e["thread_ts"] = thread
	}
	if m.FromBot {
		e["bot_id"] = "B1"
	}
	var files []object
	for i, file := range m.Files {
		files = append(files, object{"name": file.Name, "mimetype": "text/plain", "size": file.statedSize(), "url_private_download": s.URL + "/files/" + fileID(id, i)})
	}
	if files != nil {
		e["subtype"], e["files"] = "file_share", files
	}
	sent := Sent{Place: channel + "/" + thread, events: []object{{"type": "event_callback", "event_id": "Ev" + id, "event": e}}}
	if m.Mention && m.Channel != "" {
		mention := maps.Clone(e)
		mention["type"] = "app_mention"
		delete(mention, "channel_type")
		sent.events = append(sent.events, object{"type": "event_callback", "event_id": "Em" + id, "event": mention})
	}
	return sent
}

func (slack) press(user, value string) object {
	return object{
		"type": "block_actions", "user": object{"id": user}, "channel": object{"id": "C1"},
		"actions": []object{{"type": "button", "block_id": "approval", "value": value}},
	}
}

func (slack) request(event object, proof string) ([]byte, http.Header) {
	body, _ := json.Marshal(event)
	if event["type"] == "block_actions" {
		body = []byte("payload=" + url.QueryEscape(string(body)))
	}
	now, mac := strconv.FormatInt(time.Now().Unix(), 10), hmac.New(sha256.New, []byte(proof))
	fmt.Fprintf(mac, "v0:%s:%s", now, body)
	return body, http.Header{"X-Slack-Request-Timestamp": {now}, "X-Slack-Signature": {fmt.Sprintf("v0=%x", mac.Sum(nil))}}
}

// socket sends each event that has not been acknowledged.
func (s slack) socket(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := s.connection(r)
	defer cancel()
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{OriginPatterns: []string{"api.slack.com"}})
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	go func() {
		defer cancel()
		for ack := (object{}); wsjson.Read(ctx, socket, &ack) == nil; {
			i, _ := strconv.Atoi(ack["envelope_id"].(string))
			s.mu.Lock()
			s.events[i].taken = true
			s.mu.Unlock()
		}
	}()
	err = wsjson.Write(ctx, socket, object{"type": "hello"})
	for i := 0; err == nil; i++ {
		e := s.eventAt(ctx, i)
		if e == nil {
			return
		}
		s.mu.Lock()
		taken := e.taken
		s.mu.Unlock()
		envelope := object{"type": "events_api", "envelope_id": strconv.Itoa(i), "payload": e.data}
		if e.data["type"] == "block_actions" {
			envelope["type"] = "interactive"
		}
		if !taken {
			err = wsjson.Write(ctx, socket, envelope)
		}
	}
}

func slackRefusal(code string) (int, any) { return http.StatusOK, object{"ok": false, "error": code} }

func (s slack) api(r *http.Request) (int, any) {
	method, want := r.PathValue("method"), Token
	if method == "apps.connections.open" {
		want = AppToken
	}
	if cmp.Or(r.FormValue("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")) != want {
		return slackRefusal("invalid_auth")
	}
	answer := object{"ok": true}
	switch method {
	case "auth.test":
		answer["user_id"] = self
	case "apps.connections.open":
		answer["url"] = "ws" + strings.TrimPrefix(s.URL, "http") + "/socket"
	case "chat.postMessage", "chat.update":
		return s.write(r)
	case "chat.delete":
		if !s.remove(r.FormValue("ts")) {
			return slackRefusal("message_not_found")
		}
	case "chat.postEphemeral":
		s.whispers = append(s.whispers, r.FormValue("text"))
	case "files.getUploadURLExternal":
		id := s.newID()
		answer["file_id"], answer["upload_url"] = id, s.URL+"/files/"+id
	case "files.completeUploadExternal":
		id := gjson.Get(r.FormValue("files"), "0.id").Str
		s.add(slackPlace(r.FormValue("channel_id"), r), Post{File: s.files[id]})
		answer["files"] = []object{{"id": id}}
	default:
		return slackRefusal("unknown_method")
	}
	return http.StatusOK, answer
}

func slackPlace(channel string, r *http.Request) string {
	return strings.TrimSuffix(channel+"/"+r.FormValue("thread_ts"), "/")
}

func (s slack) write(r *http.Request) (int, any) {
	text, blocks, id := r.FormValue("text"), gjson.Parse(r.FormValue("blocks")), r.FormValue("ts")
	section := blocks.Get(`#(type=="section").text`)
	if strings.Contains(text+section.Get("text").Str, "<") || r.FormValue("parse") != "none" || section.Exists() && !section.Get("verbatim").Bool() {
		s.t.Errorf("a post could mention a channel: %s", text)
	}
	post := Post{Text: html.UnescapeString(text), Buttons: texts(blocks.Get(`#(type=="actions").elements.#.value`))}
	switch old := s.find(id); {
	case s.limited():
		return http.StatusTooManyRequests, object{"ok": false, "error": "ratelimited"}
	case strings.TrimSpace(text) == "":
		return slackRefusal("no_text")
	case len(text) > 4000:
		return slackRefusal("msg_too_long")
	case units(section.Get("text").Str) > 3000:
		return slackRefusal("invalid_blocks")
	case id == "":
		if r.FormValue("unfurl_links") != "false" || r.FormValue("unfurl_media") != "false" {
			s.t.Error("a post could load a link")
		}
		id = s.add(slackPlace(r.FormValue("channel"), r), post)
	case old == nil:
		return slackRefusal("message_not_found")
	default:
		if old.Text = post.Text; blocks.Exists() {
			old.Buttons = post.Buttons
		}
	}
	return http.StatusOK, object{"ok": true, "channel": r.FormValue("channel"), "ts": id}
}
