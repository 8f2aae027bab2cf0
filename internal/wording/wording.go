// Package wording has the turns of phrase that messages share.
package wording

import (
	"strconv"
	"strings"
)

// Count is a number with its noun, as in "1 turn" and "2 turns".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Clip cuts a text to about size bytes, between characters, and shows that it did.
func Clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
