package fakechat

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/cast-runtime/cast/internal/clock"
)

type telegram struct {
	*Server
	// hooked starts out set, as if another server had left its webhook behind.
	hooked bool
}

// Telegram starts the Bot API.
func Telegram(t testing.TB, c clock.Clock) *Server {
	mux := http.NewServeMux()
	s := &telegram{start(t, c, mux), true}
	s.wire = s
	mux.HandleFunc("POST /bot"+Token+"/getUpdates", s.poll)
	mux.HandleFunc("POST /{bot}/{method}", s.locked(s.api))
	mux.HandleFunc("GET /file/bot"+Token+"/documents/{id}", s.serveFile)
	return s.Server
}

func (s *telegram) message(m Message, id string) Sent {
	chat, kind, key := cmp.Or(m.Channel, m.User), "private", "text"
	if m.Channel != "" {
		kind = "supergroup"
	}
	d := object{
		"message_id": json.Number(id), "date": 1, "chat": object{"id": json.Number(chat), "type": kind},
		"from": object{"id": json.Number(m.User), "first_name": "Ann", "is_bot": m.FromBot},
	}
	if m.Files != nil {
		file := m.Files[0]
		key, d["document"] = "caption", object{"file_id": fileID(id, 0), "file_name": file.Name, "mime_type": "text/plain", "file_size": file.statedSize()}
	}
	if d[key] = m.Text; m.Mention {
		d[key] = "@Cast_Bot " + m.Text
	}
	if m.After != nil && len(s.posts) > 0 {
		d["reply_to_message"] = object{"message_id": 1, "date": 1, "from": object{"id": json.Number(self), "is_bot": true}}
	}
	return Sent{Place: chat, events: []object{{"message": d}}}
}

func (*telegram) press(user, value string) object {
	return object{"callback_query": object{"id": "1", "from": object{"id": json.Number(user)}, "data": value}}
}

func (*telegram) request(event object, proof string) ([]byte, http.Header) {
	body, _ := json.Marshal(event)
	return body, http.Header{"X-Telegram-Bot-Api-Secret-Token": {proof}}
}

func telegramRefusal(status int, description string) (int, any) {
	return status, object{"ok": false, "error_code": status, "description": description, "parameters": object{}}
}

// poll gives an update until a later offset confirms it. An update's id is its index.
func (s *telegram) poll(w http.ResponseWriter, r *http.Request) {
	offset, _ := strconv.Atoi(r.FormValue("offset"))
	ctx, cancel := s.connection(r)
	defer cancel()
	s.mu.Lock()
	for _, e := range s.events[:offset] {
		e.taken = true
	}
	next, hooked := slices.IndexFunc(s.events, func(e *event) bool { return !e.taken }), s.hooked
	waiting := next >= 0
	if !waiting {
		next = len(s.events)
	}
	s.mu.Unlock()
	if hooked {
		status, body := telegramRefusal(http.StatusConflict, "Conflict: can't use getUpdates method while webhook is active")
		reply(w, status, body)
		return
	}
	updates := []object{}
	if waiting || r.FormValue("timeout") != "0" {
		e := s.eventAt(ctx, next)
		if e == nil {
			panic(http.ErrAbortHandler)
		}
		updates = append(updates, maps.Clone(e.data))
		updates[0]["update_id"] = next
	}
	reply(w, http.StatusOK, object{"ok": true, "result": updates})
}

func (s *telegram) api(r *http.Request) (int, any) {
	if r.PathValue("bot") != "bot"+Token {
		return telegramRefusal(http.StatusUnauthorized, "Unauthorized")
	}
	var result any = true
	switch r.PathValue("method") {
	case "getMe":
		result = object{"id": json.Number(self), "is_bot": true, "username": "cast_bot"}
	case "deleteWebhook":
		s.hooked = false
	case "setWebhook":
		if address := r.FormValue("url"); !strings.HasPrefix(address, "https://") || !strings.HasSuffix(address, "/bots/telegram") || r.FormValue("secret_token") != Proof {
			return telegramRefusal(http.StatusBadRequest, "Bad Request: bad webhook")
		}
		s.hooked = true
	case "sendMessage", "editMessageText":
		return s.write(r)
	case "deleteMessage":
		if !s.remove(r.FormValue("message_id")) {
			return telegramRefusal(http.StatusBadRequest, "Bad Request: message to delete not found")
		}
	case "sendDocument":
		file, _ := formFile(r, "document")
		result = object{"message_id": json.Number(s.add(r.FormValue("chat_id"), Post{File: file}))}
	case "getFile":
		result = object{"file_path": "documents/" + r.FormValue("file_id")}
	case "answerCallbackQuery":
		if text := r.FormValue("text"); text != "" {
			s.whispers = append(s.whispers, text)
		}
	default:
		return telegramRefusal(http.StatusNotFound, "Not Found")
	}
	return http.StatusOK, object{"ok": true, "result": result}
}

func (s *telegram) write(r *http.Request) (int, any) {
	id := r.FormValue("message_id")
	post := Post{Text: strings.TrimSpace(r.FormValue("text")), Buttons: texts(gjson.Get(r.FormValue("reply_markup"), "inline_keyboard.0.#.callback_data"))}
	if r.FormValue("parse_mode") != "" || !gjson.Get(r.FormValue("link_preview_options"), "is_disabled").Bool() {
		s.t.Errorf("a post could hold markup or load a link: %s", post.Text)
	}
	switch old := s.find(id); {
	case s.limited():
		return http.StatusTooManyRequests, object{"ok": false, "error_code": http.StatusTooManyRequests, "parameters": object{"retry_after": retryAfter}}
	case post.Text == "" || units(post.Text) > 4096:
		return telegramRefusal(http.StatusBadRequest, "Bad Request: message is empty or too long")
	case slices.ContainsFunc(post.Buttons, func(data string) bool { return len(data) > 64 }):
		return telegramRefusal(http.StatusBadRequest, "Bad Request: BUTTON_DATA_INVALID")
	case id == "":
		id = s.add(r.FormValue("chat_id"), post)
	case old == nil:
		return telegramRefusal(http.StatusBadRequest, "Bad Request: message to edit not found")
	case old.Text == post.Text && slices.Equal(old.Buttons, post.Buttons):
		return telegramRefusal(http.StatusBadRequest, "Bad Request: message is not modified")
	default:
		old.Text, old.Buttons = post.Text, post.Buttons
	}
	return http.StatusOK, object{"ok": true, "result": object{"message_id": json.Number(id)}}
}
