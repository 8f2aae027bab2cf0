package providers

import "testing"

// FuzzThinkTags checks that a reply parts into the same thinking and text, however it is cut into pieces.
func FuzzThinkTags(f *testing.F) {
	f.Add("\n<think>a < b</think>\n\nc</think>", uint8(2))
	f.Add("<thin", uint8(0))
	part := func(text string, size int) [2]string {
		d := &draft{call: &call{emit: func(Delta) {}}}
		for ; text != ""; text = text[min(len(text), size):] {
			d.tags.write(d, text[:min(len(text), size)])
		}
		m := d.message()
		return [2]string{m.Thinking, m.Text}
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		text = text[:min(len(text), 63)] // a tag is not awaited for longer
		if got, want := part(text, 1+int(size)), part(text, len(text)); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
