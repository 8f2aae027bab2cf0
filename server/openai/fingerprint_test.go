package openai

import (
	"runtime"
	"strings"
	"testing"
)

func TestAnAttachmentIsHashedWholeWithoutACopy(t *testing.T) {
	var one, other message
	one.Content.attachments, other.Content.attachments = make([]part, 1), make([]part, 1)
	data := strings.Repeat("A", 8<<20)
	one.Content.attachments[0].File.Data, other.Content.attachments[0].File.Data = data+"A", data+"B"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	one.seal()
	runtime.ReadMemStats(&after)
	if allocated := int(after.TotalAlloc - before.TotalAlloc); allocated > len(data)/2 {
		t.Errorf("hashing allocated %d bytes", allocated)
	}
	if other.seal(); one.digest == other.digest {
		t.Error("the last byte makes no difference")
	}
}
