package openai

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"hash"
	"strings"
)

// fingerprint hashes messages so that no two lists of them look alike. It takes each by its digest, so a message
// that is sent again need not be read again.
type fingerprint struct{ hash hash.Hash }

func newFingerprint(user string) fingerprint {
	f := fingerprint{sha256.New()}
	w := bufio.NewWriterSize(f.hash, 64)
	writeTexts(w, user)
	_ = w.Flush() // a hash takes everything
	return f
}

func (f fingerprint) add(m *message) { f.hash.Write(m.digest[:]) }

func (f fingerprint) String() string {
	return base64.RawURLEncoding.EncodeToString(f.hash.Sum(nil)[:18])
}

// seal sets the message's digest. Texts go through a buffer, since a hash would need a copy of each whole.
func (m *message) seal() {
	digest := sha256.New()
	w := bufio.NewWriterSize(digest, 512)
	writeTexts(w, m.Role, strings.TrimSpace(m.Content.text), m.ToolCallID)
	for _, p := range m.Content.attachments {
		writeTexts(w, p.Type, p.ImageURL.URL, p.File.Name, p.File.Data, p.Audio.Data)
	}
	for _, call := range m.ToolCalls {
		writeTexts(w, call.Function.Name, call.Function.Arguments)
	}
	_ = w.Flush() // a hash takes everything
	digest.Sum(m.digest[:0])
}

func writeTexts(w *bufio.Writer, texts ...string) {
	_, _ = w.Write(binary.AppendUvarint(w.AvailableBuffer(), uint64(len(texts))))
	for _, text := range texts {
		_, _ = w.Write(binary.AppendUvarint(w.AvailableBuffer(), uint64(len(text))))
		_, _ = w.WriteString(text)
	}
}
