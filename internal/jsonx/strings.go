package jsonx

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// MapStrings returns data with each string and name passed through change, which sees it without its escapes.
// All that does not change keeps its bytes, as does all that follows a syntax error.
func MapStrings(data Raw, change func(string) string) Raw {
	var changed Raw
	copied := 0
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), options)
	for {
		before := int(decoder.InputOffset())
		token, err := decoder.ReadToken()
		if err != nil {
			break
		}
		if token.Kind() != '"' {
			continue
		}
		old := token.String()
		if text := change(old); text != old {
			start := before + bytes.IndexByte(data[before:], '"')
			changed, copied = AppendString(append(changed, data[copied:start]...), text), int(decoder.InputOffset())
		}
	}
	if changed == nil {
		return data
	}
	return append(changed, data[copied:]...)
}
