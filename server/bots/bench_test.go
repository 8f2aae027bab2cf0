package bots_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cast-runtime/cast/internal/fakemodel"
)

// BenchmarkReply runs on a clock 100 times as fast, since nearly all of a long reply's time is the platform's pace.
func BenchmarkReply(b *testing.B) {
	for _, w := range []way{ways[0], ways[2], ways[3]} {
		for _, tokens := range []int{20, 20_000} {
			b.Run(fmt.Sprintf("%s/%d_tokens", w.platform, tokens), func(b *testing.B) {
				r := w.connect(b, "", func(*fakemodel.Request) fakemodel.Reply {
					return fakemodel.Reply{Chunks: slices.Repeat([]string{"word "}, tokens), Text: "END"}
				})
				for b.Loop() {
					place := r.chat.Send(message{User: ann, Channel: w.channel(open), Mention: true, Text: "go"}).Place
					if words := strings.Count(r.await(place, "END"), "word"); words != tokens {
						b.Fatalf("%d words are shown", words)
					}
				}
				b.ReportMetric(float64(r.chat.Writes())/float64(b.N), "requests/op")
			})
		}
	}
}
