package client

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/cast-runtime/cast/internal/jsonx"
)

// FuzzEvents checks that a stream which is cut anywhere gives the events whose lines are whole, and no others.
func FuzzEvents(f *testing.F) {
	f.Add("a\n\ndata: \"b\"\n", "\r\u2028", uint16(70))
	f.Fuzz(func(t *testing.T, first, second string, length uint16) {
		var sent string
		var got, want []string
		for _, text := range []string{strings.ToValidUTF8(first, "?"), strings.ToValidUTF8(second, "?")} {
			if sent += "\n: keep-alive\n\nid: 1.a\ndata: " + string(jsonx.AppendString(nil, text)) + "\n"; len(sent) <= int(length) {
				want = append(want, text)
			}
		}
		body := iotest.HalfReader(strings.NewReader(sent[:min(len(sent), int(length))]))
		readEvents(&http.Response{Body: io.NopCloser(body)}, func(text string, err error) bool {
			if got = append(got, text); err != nil {
				t.Error(err)
			}
			return true
		})
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
