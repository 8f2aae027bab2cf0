package a2a

import (
	"bytes"
	"testing"

	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/memory"
)

// FuzzParts checks that the parts which are accepted mean the same once they are spelled in either dialect.
func FuzzParts(f *testing.F) {
	f.Add(`[{"kind":"text","text":"a"},{"data":{"b":1.10}},{"file":{"bytes":"YQ==","name":"c"}},{"file":{"uri":"d"}}]`)
	f.Add(`[{"raw":"-_8","media_type":"a/b"},{"url":"c","text":""},{"raw":""}]`)
	read := func(data []byte) ([]memory.Part, error) {
		var parts []part
		if err := jsonx.UnmarshalLoose(data, &parts); err != nil {
			return nil, err
		}
		return readParts(parts)
	}
	f.Fuzz(func(t *testing.T, data string) {
		parts, err := read([]byte(data))
		if err != nil {
			return
		}
		want, _ := jsonx.Marshal(v1.parts(parts...))
		for _, d := range []dialect{v0, v1} {
			spelled, err := jsonx.Marshal(d.parts(parts...))
			if err != nil {
				t.Fatal(err)
			}
			again, err := read(spelled)
			if got, _ := jsonx.Marshal(v1.parts(again...)); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%s comes back as %s: %v", spelled, got, err)
			}
		}
	})
}
