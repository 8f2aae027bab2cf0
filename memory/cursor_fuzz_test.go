package memory

import (
	"net/url"
	"testing"
	"time"

	"github.com/cast-runtime/cast/internal/fault"
)

// FuzzCursor checks that any id comes back from a cursor, and that no text is the server's failure.
func FuzzCursor(f *testing.F) {
	f.Add(uint32(1800000000), "a_b c\n")
	f.Add(uint32(0), "12_6162~9_1")
	f.Fuzz(func(t *testing.T, seconds uint32, text string) {
		if _, err := parseRunCursor(text); err != nil && !fault.Is(err, fault.Invalid) {
			t.Fatal(err)
		}
		when := time.Unix(int64(seconds), 1000)
		cursor := formatCursor(when, text)
		if at, id, err := parseCursor(cursor); text != "" && (at != when.UnixMicro() || id != text) || url.QueryEscape(cursor) != cursor {
			t.Fatalf("%s gives %d, %q and %v", cursor, at, id, err)
		}
	})
}
