package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// result is a task or a message of either generation, or 1.0's wrapper around one.
type result struct {
	Task    *result `json:"task"`
	Message *result `json:"message"`

	ID     string `json:"id"`
	Status *struct {
		State   string  `json:"state"`
		Message message `json:"message"`
	} `json:"status"`
	Artifacts []message `json:"artifacts"`
	History   []message `json:"history"`

	Parts []part `json:"parts"`
}

type message struct {
	Role  string `json:"role"`
	Parts []part `json:"parts"`
}

type part struct {
	Text string    `json:"text"`
	Data jsonx.Raw `json:"data"`
	// 0.2 and 0.3
	File struct {
		Name  string `json:"name"`
		Type  string `json:"mimeType"`
		Bytes []byte `json:"bytes"`
		URI   string `json:"uri"`
	} `json:"file"`
	// 1.0
	Name string `json:"filename"`
	Type string `json:"mediaType"`
	Raw  []byte `json:"raw"`
	URL  string `json:"url"`
}

func (r *result) unwrap() (*result, error) {
	if r = cmp.Or(r.Task, r.Message, r); r.Parts == nil && (r.Status == nil || r.ID == "") {
		return nil, errors.New("answered with neither a task nor a message")
	}
	return r, nil
}

// state is spelt as in 0.3. A message is a whole answer.
func (r *result) state() string {
	if r.Status == nil {
		return "completed"
	}
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(r.Status.State, "TASK_STATE_")), "_", "-")
}

func (r *result) underWay() bool {
	return r.state() == "submitted" || r.state() == "working" || r.held() != nil
}

// held names the first few tools for whose approval a Cast agent's task waits, which its own operator gives.
func (r *result) held() (tools []string) {
	if r.state() != "input-required" {
		return nil
	}
	for _, p := range r.Status.Message.Parts {
		var data struct {
			Approvals []struct {
				Tool string `json:"tool"`
			} `json:"approvals"`
		}
		_ = jsonx.Unmarshal(p.Data, &data) // other data names none
		for _, call := range data.Approvals {
			tools = append(tools, fmt.Sprintf("%.64s", call.Tool))
		}
	}
	return tools[:min(len(tools), 8)]
}

// asks reports whether the task waits for its client.
func (r *result) asks() bool { return r.state() == "input-required" || r.state() == "auth-required" }

func (r *result) answer() (Answer, error) {
	if r.Status == nil {
		return read(message{Parts: r.Parts}), nil
	}
	said := read(r.Status.Message)
	switch state := r.state(); {
	case r.asks():
		return Answer{}, fmt.Errorf("needs more, so the task was canceled; send it again with all that this asks for: %s", said.Text)
	case state != "completed":
		return Answer{}, fmt.Errorf("did not finish (%.40s), and may have done a part of the task: %s", state, said.Text)
	}
	answer := read(append(r.Artifacts, r.Status.Message)...)
	for _, m := range slices.Backward(r.History) {
		if answer.Text == "" && (m.Role == "agent" || m.Role == "ROLE_AGENT") {
			answer.Text = read(m).Text
		}
	}
	return answer, nil
}

// read joins the texts within a message with nothing between them, since they are often the chunks of a stream.
func read(messages ...message) (answer Answer) {
	var texts []string
	said := map[string]bool{"": true}
	add := func(text string) {
		if !said[text] { // many agents say the same thing in two ways
			said[text], texts = true, append(texts, text)
		}
	}
	for _, m := range messages {
		var text strings.Builder
		for _, p := range m.Parts {
			text.WriteString(p.Text)
			add(string(p.Data))
			name, data := cmp.Or(p.Name, p.File.Name), p.Raw
			if data == nil {
				data = p.File.Bytes
			}
			if data != nil {
				answer.Files = append(answer.Files, chat.NewFile(name, cmp.Or(p.Type, p.File.Type, http.DetectContentType(data)), data))
			}
			if link := cmp.Or(p.URL, p.File.URI); link != "" {
				add("Linked file: " + strings.TrimSpace(name+" "+link))
			}
		}
		add(text.String())
	}
	answer.Text = strings.Join(texts, "\n\n")
	return answer
}
