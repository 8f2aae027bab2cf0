package jsonx

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// Span is where a value stands in the text that was decoded. Unlike [Raw], it costs no copy.
type Span struct{ start, end int64 }

// UnmarshalJSONFrom notes the place of the next value.
func (s *Span) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	s.end = decoder.InputOffset()
	s.start = s.end - int64(len(value))
	return err
}

// In returns the value as a part of that text. It is empty if there was none.
func (s Span) In(text []byte) Raw { return text[s.start:s.end:s.end] }

// Unquote returns the text of a valid JSON value that has to be a string. Without escapes, it is a part of value.
func Unquote(value Raw) ([]byte, error) {
	if value.Kind() == '"' && bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1], nil
	}
	var text string
	err := Unmarshal(value, &text)
	return []byte(text), err
}
