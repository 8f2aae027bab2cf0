package events_test

import (
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/casttest"
	"github.com/cast-runtime/cast/internal/fakemodel"
)

// A finished run's text goes out twice, as a text event and in the result.
func TestAStalledReaderHoldsItsRunAndOneEvent(t *testing.T) {
	const size, readers = 4 << 20, 3
	a := casttest.Start(t, casttest.Options{Script: func(*fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Chunks: []string{strings.Repeat("a", size)}}
	}})
	run := strings.Clone(a.Say("Go").ID) // or it would keep the whole response
	a.Restart()                          // so that each reader has to load the run
	stall := func() {
		stream := a.Open(http.MethodGet, "/runs/"+run+"/events", nil)
		t.Cleanup(func() { _ = stream.Body.Close() })
		if _, err := io.CopyN(io.Discard, stream.Body, 4096); err != nil { // the text has begun
			t.Fatal(err)
		}
	}
	stall()
	before := liveHeap()
	for range readers {
		stall()
	}
	var each float64
	defer func() { t.Logf("each reader holds %.1f times the run", each) }()
	casttest.Eventually(t, "the copies are let go", func() bool {
		each = (liveHeap() - before) / readers / size
		return each < 2.2
	})
}

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // pools last through one
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
