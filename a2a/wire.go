package a2a

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/memory"
)

// dialect is a generation of the wire format. The types here hold the fields of both.
type dialect int

const (
	v0 dialect = iota // 0.2 and 0.3
	v1
)

// kind is the tag by which 0.x tells objects apart.
func (d dialect) kind(kind string) string {
	if d == v0 {
		return kind
	}
	return ""
}

// enum spells a role or a state: "input-required" in 0.x is TASK_STATE_INPUT_REQUIRED in 1.0.
func (d dialect) enum(prefix, value string) string {
	if d == v0 {
		return value
	}
	return prefix + strings.ToUpper(strings.ReplaceAll(value, "-", "_"))
}

// plainEnum takes either spelling back to the older.
func plainEnum(prefix, value string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(value, prefix), "_", "-"))
}

// wrap tells objects apart as 1.0 does, by the member that holds them.
func (d dialect) wrap(value any) any {
	if d == v0 {
		return value
	}
	var w wrapped
	w.Task, _ = value.(*task)
	w.StatusUpdate, _ = value.(*statusUpdate)
	w.ArtifactUpdate, _ = value.(*artifactUpdate)
	return &w
}

type wrapped struct {
	Task           *task           `json:"task,omitzero"`
	StatusUpdate   *statusUpdate   `json:"statusUpdate,omitzero"`
	ArtifactUpdate *artifactUpdate `json:"artifactUpdate,omitzero"`
}

const (
	rolePrefix  = "ROLE_"
	statePrefix = "TASK_STATE_"
)

type task struct {
	Kind      string     `json:"kind,omitzero"`
	ID        string     `json:"id"`
	ContextID string     `json:"contextId"`
	Status    status     `json:"status"`
	Artifacts []artifact `json:"artifacts,omitzero"`
	History   []message  `json:"history,omitzero"`
}

type status struct {
	State     string   `json:"state"`
	Message   *message `json:"message,omitzero"`
	Timestamp string   `json:"timestamp"`
}

type artifact struct {
	ID    string `json:"artifactId"`
	Name  string `json:"name,omitzero"`
	Parts []part `json:"parts"`
}

type message struct {
	Kind      string    `json:"kind,omitzero"`
	ID        string    `json:"messageId"`
	ContextID string    `json:"contextId,omitzero"`
	TaskID    string    `json:"taskId,omitzero"`
	Role      string    `json:"role"`
	Parts     []part    `json:"parts"`
	Metadata  jsonx.Raw `json:"metadata,omitzero"`
}

// part is read by the member that it has, not by its tag, which people leave out or call "type".
type part struct {
	Kind string    `json:"kind,omitzero"`
	Text *string   `json:"text,omitzero"`
	Data jsonx.Raw `json:"data,omitzero"`
	// File is how 0.x gives a file, and the rest how 1.0 does.
	File      *file    `json:"file,omitzero"`
	Raw       *content `json:"raw,omitzero"`
	URL       string   `json:"url,omitzero"`
	Filename  string   `json:"filename,omitzero"`
	MediaType string   `json:"mediaType,omitzero"`
}

type file struct {
	Bytes    *content `json:"bytes,omitzero"`
	URI      string   `json:"uri,omitzero"`
	Name     string   `json:"name,omitzero"`
	MimeType string   `json:"mimeType,omitzero"`
}

type statusUpdate struct {
	Kind      string `json:"kind,omitzero"`
	TaskID    string `json:"taskId"`
	ContextID string `json:"contextId"`
	Status    status `json:"status"`
	Final     *bool  `json:"final,omitzero"`
}

type artifactUpdate struct {
	Kind      string   `json:"kind,omitzero"`
	TaskID    string   `json:"taskId"`
	ContextID string   `json:"contextId"`
	Artifact  artifact `json:"artifact"`
	Append    bool     `json:"append,omitzero"`
	LastChunk bool     `json:"lastChunk,omitzero"`
}

// count is a number that cannot be negative. It may come as a string, as it does from a query.
type count int

func (c *count) UnmarshalJSON(data []byte) error {
	n, err := strconv.ParseUint(strings.Trim(string(data), `"`), 10, 31)
	if err != nil && string(data) != "null" {
		return fmt.Errorf("not a count: %w", err)
	}
	*c = count(n)
	return nil
}

// flag is true or false, and may come as a string too.
type flag bool

func (f *flag) UnmarshalJSON(data []byte) error {
	value, err := strconv.ParseBool(strings.Trim(string(data), `"`))
	if err != nil && string(data) != "null" {
		return fmt.Errorf("not a flag: %w", err)
	}
	*f = flag(value)
	return nil
}

func (d dialect) state(state memory.State) string { return d.enum(statePrefix, string(state)) }
