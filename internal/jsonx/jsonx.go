// Package jsonx fixes the JSON options that Cast uses everywhere. It sits on the second version of
// Go's JSON package, which decodes about twice as fast as the first.
package jsonx

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Raw is JSON that is carried along without being decoded.
type Raw = jsontext.Value

// Tool output and model text can hold any bytes, and must not fail a whole message: invalid UTF-8
// becomes U+FFFD. Of two members with one name the last wins, as in every JavaScript peer.
var options = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Marshal encodes v. Nil slices and maps become [] and {}.
func Marshal(v any) ([]byte, error) { return json.Marshal(v, options) }

// MarshalWrite is Marshal for a large value, of which it holds only a piece at a time.
func MarshalWrite(w io.Writer, v any) error { return json.MarshalWrite(w, v, options) }

// MarshalString is Marshal for a caller that needs a string, with one copy fewer.
func MarshalString(v any) (string, error) {
	buffer := buffers.Get().(*bytes.Buffer)
	buffer.Reset()
	err := json.MarshalWrite(buffer, v, options)
	text := buffer.String()
	if buffer.Cap() <= 64<<10 { // a rare large one is not worth keeping
		buffers.Put(buffer)
	}
	return text, err
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Unmarshal decodes data into v. Names match by exact case, and unknown ones are skipped.
// What has no type to hold it in check must be [Bounded].
func Unmarshal(data []byte, v any) error {
	switch v.(type) {
	case *any, *map[string]any:
		if err := Bounded(data); err != nil {
			return err
		}
	}
	return UnmarshalBounded(data, v)
}

// UnmarshalBounded is Unmarshal for data whose values the caller has already bounded.
func UnmarshalBounded(data []byte, v any) error { return json.Unmarshal(data, v, options) }

var looseNames = json.JoinOptions(options, json.MatchCaseInsensitiveNames(true))

// UnmarshalLoose is Unmarshal for protocols that allow both contextId and context_id.
func UnmarshalLoose(data []byte, v any) error { return json.Unmarshal(data, v, looseNames) }

var knownNames = json.JoinOptions(looseNames, json.RejectUnknownMembers(true))

// UnmarshalStrict is UnmarshalLoose that refuses a name which v has no field for.
func UnmarshalStrict(data []byte, v any) error { return json.Unmarshal(data, v, knownNames) }

// IsSyntax reports whether err says that the input was not JSON at all.
func IsSyntax(err error) bool {
	_, syntax := errors.AsType[*jsontext.SyntacticError](err)
	return syntax
}

// Explain words a decoding error for the sender, without the names of Go types.
func Explain(err error) string {
	if errors.Is(err, ErrTooMany) {
		return err.Error()
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		if errors.Is(err, json.ErrUnknownName) {
			return fmt.Sprintf("there is no member named %.100q", wrong.JSONPointer.LastToken())
		}
		return fmt.Sprintf("the value at %q has the wrong type", cmp.Or(wrong.JSONPointer, "/"))
	}
	return "not valid JSON: " + strings.TrimPrefix(err.Error(), "jsontext: ")
}

// AppendString appends s to dst as a JSON string.
func AppendString(dst []byte, s string) []byte {
	dst, _ = jsontext.AppendQuote(dst, s) // the only error reports invalid UTF-8, which it has replaced
	return dst
}

// Sorted returns a form of value that does not depend on spacing, escapes or the order of members. Integers
// keep their digits, and what is not JSON is returned as it is.
func Sorted(value Raw) Raw {
	sorted := value.Clone()
	_ = sorted.Canonicalize(jsontext.CanonicalizeRawInts(false))
	return sorted
}
