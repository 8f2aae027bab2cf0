package deploytest

import (
	"io"
	"net/http"

	"github.com/go-json-experiment/json"

	"github.com/cast-runtime/cast/internal/jsonx"
)

// Reply writes a fake's answer: none for nil, bytes as they are, and anything else as JSON.
func Reply(w http.ResponseWriter, status int, body any) {
	data, isRaw := body.([]byte)
	if !isRaw && body != nil {
		var err error
		if data, err = jsonx.Marshal(body); err != nil {
			panic(err)
		}
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(status)
	_, _ = w.Write(data) // the caller may have left
}

// Decode reads a request's JSON, and refuses any field that into does not have.
func Decode(body io.Reader, into any) error {
	return json.UnmarshalRead(body, into, json.RejectUnknownMembers(true))
}
