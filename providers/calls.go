package providers

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/jsonx"
)

// maxCalls stops a model that is stuck in a loop.
const maxCalls = 512

// longName is far past any tool's name. No more pieces are added to one that long.
const longName = 1024

// noIndex is the index of a piece that came without one.
const noIndex = -1

// callPiece is as much of a call as one event holds.
type callPiece struct {
	index               int
	id, name, arguments string
	// extra is what the provider wants back with the call.
	extra jsonx.Raw
}

// draftCall is a call while it arrives.
type draftCall struct {
	index     int
	id, name  string
	arguments []byte
	extra     jsonx.Raw
	// last is the newest piece of the arguments, and growing says that each began with the one before.
	last    string
	growing bool
}

// addCall files a piece under its call. Servers leave out, repeat and reuse indexes, ids and names, so
// none of them alone says which call that is.
func (d *draft) addCall(p callPiece) error {
	c := d.latest(p)
	if c == nil || d.startsAnother(p, c) {
		if len(d.calls) == maxCalls {
			return &Error{Kind: Refused, Message: fmt.Sprintf("the model asked for more than %d tools at once; ask it for less", maxCalls)}
		}
		c = &draftCall{index: p.index, growing: true}
		d.calls = append(d.calls, c)
	}
	before := c.kept()
	c.id = cmp.Or(c.id, p.id)
	if strings.HasPrefix(p.name, c.name) {
		c.name = p.name
	} else if len(c.name) < longName {
		c.name += p.name
	}
	if p.arguments != "" {
		c.arguments = append(c.arguments, p.arguments...)
		c.last, c.growing = p.arguments, c.growing && strings.HasPrefix(p.arguments, c.last)
	}
	if p.extra != nil {
		c.extra = p.extra
	}
	d.kept += c.kept() - before
	return nil
}

func (c *draftCall) kept() int { return len(c.id) + len(c.name) + len(c.extra) }

// latest is the call that p most likely belongs to, if any.
func (d *draft) latest(p callPiece) *draftCall {
	var found *draftCall
	for _, c := range slices.Backward(d.calls) {
		if p.index != noIndex && c.index != noIndex && p.index != c.index {
			continue
		}
		if p.id == "" || p.id == c.id {
			return c
		}
		found = cmp.Or(found, c)
	}
	if n := len(d.calls); found == nil && n > 0 && p.name == "" && !d.calls[n-1].whole() && (p.id == "" || p.id == d.calls[n-1].id) {
		return d.calls[n-1] // the index counts pieces, not calls
	}
	return found
}

func (d *draft) startsAnother(p callPiece, c *draftCall) bool {
	switch {
	case p.id != "" && c.id != "" && p.id != c.id:
		// Some servers make up an id for every piece, so a piece from the middle of the arguments continues.
		midway := p.name == c.name && len(c.arguments) > 0 && p.arguments != "" && !strings.HasPrefix(strings.TrimSpace(p.arguments), "{")
		return c.whole() || p.name != "" && !midway
	case p.name == "" || c.name == "":
		return false
	case p.name == c.name:
		return p.arguments != "" && c.whole()
	}
	return len(c.arguments) > 0 || d.offers(c.name) && d.offers(p.name) // else the name comes in pieces
}

func (c *draftCall) whole() bool { return isObject(c.arguments) }

func isObject(data []byte) bool {
	data = bytes.TrimSpace(data)
	return len(data) > 1 && data[0] == '{' && data[len(data)-1] == '}' && jsonx.Raw(data).IsValid()
}

func (d *draft) offers(name string) bool {
	return slices.ContainsFunc(d.tools, func(tool chat.ToolSpec) bool { return tool.Name == name })
}

// finishCalls makes calls that any provider takes back. If the reply was cut short, so may its last call be.
func (d *draft) finishCalls(cut bool) []chat.Call {
	d.calls = slices.DeleteFunc(d.calls, func(c *draftCall) bool { return c.id == "" && c.name == "" && len(c.arguments) == 0 })
	d.dropRepeats()
	var calls []chat.Call
	for i, c := range d.calls {
		call := chat.Call{ID: c.id, Name: d.cleanName(c.name), Arguments: c.parse()}
		if call.ID == "" || slices.ContainsFunc(calls, func(other chat.Call) bool { return other.ID == call.ID }) {
			call.ID = "call_" + rand.Text()
		}
		switch {
		case cut && i == len(d.calls)-1 && !c.whole():
			call.Broken = "The reply was cut off in the middle of this call, so it was not run. Send less in one call."
		case call.Name == "":
			call.Broken = "The call names no tool, so it was not run."
		case call.Arguments == nil:
			call.Broken = fmt.Sprintf("The arguments are not one valid JSON object, so the call was not run. They began: %.200q", c.arguments)
		}
		if call.Broken != "" {
			call.Name, call.Arguments = cmp.Or(call.Name, "unnamed"), jsonx.Raw("{}")
		}
		calls = append(calls, call)
	}
	return calls
}

// dropRepeats keeps one of a call that was announced and then sent again whole, so that it runs once.
func (d *draft) dropRepeats() {
	kept := d.calls[:0]
	for _, c := range d.calls {
		at := slices.IndexFunc(kept, func(first *draftCall) bool {
			if c.id == "" || c.id != first.id || c.name != first.name {
				return false
			}
			arguments := string(first.parse())
			return arguments == "{}" || arguments == string(c.parse())
		})
		if at < 0 {
			kept = append(kept, c)
		} else {
			kept[at].arguments, kept[at].last, kept[at].growing = c.arguments, c.last, c.growing
		}
	}
	d.calls = kept
}

// parse returns the arguments as a compact object, or nil. It undoes what servers do to a model's
// arguments, but never guesses at what the model meant.
func (c *draftCall) parse() jsonx.Raw {
	data := bytes.TrimSpace(c.arguments)
	var unquoted string
	switch {
	case isObject(data):
	case len(data) == 0, string(data) == "null", string(data) == `""`:
		return jsonx.Raw("{}")
	case c.growing && isObject([]byte(c.last)), string(c.arguments) == c.last+c.last:
		data = []byte(c.last) // each piece, or the last, holds all before it
	case data[0] == '"' && jsonx.Unmarshal(data, &unquoted) == nil:
		data = []byte(unquoted)
	case bytes.HasPrefix(data, []byte("{}")):
		data = data[2:]
	default:
		data = bytes.TrimSuffix(data, []byte("{}"))
	}
	arguments := jsonx.Raw(bytes.Clone(data))
	if !isObject(arguments) || arguments.Compact() != nil {
		return nil
	}
	return arguments
}

// cleanName strips the marks of a model's own call syntax that servers let through. A name that is
// still unknown is made one that providers take back, and the engine tells the model of its mistake.
func (d *draft) cleanName(name string) string {
	if d.offers(name) {
		return name
	}
	name, _, _ = strings.Cut(name, "<|")
	name = strings.TrimSpace(name)
	for _, namespace := range []string{"functions.", "default_api.", "default_api:"} {
		name = strings.TrimPrefix(name, namespace)
	}
	name = strings.Map(func(r rune) rune {
		if oddInName(r) {
			return '_'
		}
		return r
	}, name)
	return name[:min(len(name), 64)]
}
