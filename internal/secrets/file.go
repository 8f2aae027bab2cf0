package secrets

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/cast-runtime/cast/internal/durable"
)

// Random returns 256 random bits as 64 hex digits.
func Random() string {
	var raw [32]byte
	_, _ = rand.Read(raw[:]) // never fails
	return hex.EncodeToString(raw[:])
}

// FromFile returns the secret kept at path, first making a random one if there is none. The file
// appears whole or not at all, and only its owner can read it.
func FromFile(path string) (string, error) {
	kept, err := os.ReadFile(path)
	if value := strings.TrimSpace(string(kept)); value != "" {
		return value, nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	value := Random()
	if err := durable.WriteFile(path, []byte(value+"\n")); err != nil {
		return "", err
	}
	return value, nil
}
