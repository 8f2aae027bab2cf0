package docker

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"
)

// FuzzSplit checks that two streams come apart again, and that a frame which is cut short is an error.
func FuzzSplit(f *testing.F) {
	f.Add("out", "\x01\x00\x00\x00", uint8(2))
	frame := func(stream byte, data string) []byte {
		return append(binary.BigEndian.AppendUint32([]byte{stream, 0, 0, 0}, uint32(len(data))), data...)
	}
	f.Fuzz(func(t *testing.T, out, complaint string, missing uint8) {
		frames := append(frame(1, out), frame(2, complaint)...)
		cut := int(missing) % (8 + len(complaint))
		var stdout, stderr strings.Builder
		err := split(bytes.NewReader(frames[:len(frames)-cut]), &stdout, &stderr)
		if (err != nil) != (cut > 0) || stdout.String() != out || cut == 0 && stderr.String() != complaint {
			t.Fatalf("got %q, %q and %v", &stdout, &stderr, err)
		}
	})
}
