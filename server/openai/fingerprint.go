package openai

import (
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
	f.hash.Write(appendTexts(nil, user))
	return f
}

func (f fingerprint) add(m *message) { f.hash.Write(m.digest[:]) }

func (f fingerprint) String() string {
	return base64.RawURLEncoding.EncodeToString(f.hash.Sum(nil)[:18])
}

// seal sets the message's digest.
func (m *message) seal() {
	data := appendTexts(make([]byte, 0, 1024), m.Role, strings.TrimSpace(m.Content.text), m.ToolCallID)
	for _, p := range m.Content.attachments {
		data = appendTexts(data, p.Type, p.ImageURL.URL, p.File.Name, p.File.Data, p.Audio.Data)
	}
	for _, call := range m.ToolCalls {
		data = appendTexts(data, call.Function.Name, call.Function.Arguments)
	}
	m.digest = sha256.Sum256(data)
}

func appendTexts(data []byte, texts ...string) []byte {
	data = binary.AppendUvarint(data, uint64(len(texts)))
	for _, text := range texts {
		data = append(binary.AppendUvarint(data, uint64(len(text))), text...)
	}
	return data
}
