package jsonx

import (
	"bytes"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

// maxValues bounds what JSON from outside grows to. A limit on its bytes does not: each {} of a list can be
// decoded to a hundred times its size.
const maxValues = 500_000

// ErrTooMany is what [Bounded] fails with.
var ErrTooMany = errors.New("more than 500,000 JSON values")

// Bounded fails if data has too many values to decode. It counts up to a syntax error, where a decoder stops too.
func Bounded(data []byte) error {
	if Exceeds(data, maxValues) {
		return ErrTooMany
	}
	return nil
}

// Exceeds reports whether data has more than most values.
func Exceeds(data []byte, most int) bool {
	// Every value but the first follows one of these, and counting them is far quicker than reading.
	if len(data) < most || bytes.Count(data, []byte(","))+bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) < most {
		return false
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), options)
	for values := 0; values <= most; {
		token, err := decoder.ReadToken()
		if err != nil {
			return false // whoever decodes it reports that
		}
		within, read := decoder.StackIndex(decoder.StackDepth())
		if kind, isName := token.Kind(), within == '{' && read%2 == 1; kind != '}' && kind != ']' && !isName {
			values++
		}
	}
	return true
}
