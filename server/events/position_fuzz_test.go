package events

import (
	"testing"

	"github.com/cast-runtime/cast/internal/fault"
)

// FuzzPosition checks that an id is refused, or stands for a position whose own id gives it back.
func FuzzPosition(f *testing.F) {
	for _, seed := range []string{"", "3.hk2f0", "1.2.0.a.1z141z3.0.0", "-1", "1.2.3.4.5.6.7.8"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, id string) {
		p, err := parsePosition(id)
		if fault.Is(err, fault.Invalid) {
			return
		}
		if again, err := parsePosition(p.String()); err != nil || again != p {
			t.Fatalf("%+v comes back as %+v: %v", p, again, err)
		}
	})
}

// FuzzFlow checks that a client which comes back gets just the rest of the reply, however that is cut into pieces.
func FuzzFlow(f *testing.F) {
	f.Add("Hello, ", "world", uint8(2))
	f.Fuzz(func(t *testing.T, told, rest string, size uint8) {
		var reply flow
		reply.told.add(told)
		var got string
		for text := told + rest; text != ""; {
			n := min(len(text), 1+int(size))
			fresh, same := reply.pass(text[:n])
			if got, text = got+fresh, text[n:]; !same {
				t.Fatal("it is taken for another reply")
			}
		}
		if got != rest {
			t.Fatalf("got %q", got)
		}
	})
}
