package home

import (
	"maps"
	"strings"
	"testing"
)

// FuzzDotenv checks that a quoted value comes back as it was, after any lines that can be read.
func FuzzDotenv(f *testing.F) {
	f.Add("# a\nexport A = b # c\nB=\"${A}\n\"", `p$a"s\n #x`)
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	getenv := func(string) string { return "" }
	f.Fuzz(func(t *testing.T, before, value string) {
		want, err := parseDotenv(before, getenv)
		if err != nil || strings.Contains(value, "\x00") {
			return
		}
		if !strings.Contains(value, "'") {
			before, want["SINGLE"] = before+"\nSINGLE='"+value+"'", value
		}
		if !strings.Contains(value, "${") {
			before, want["DOUBLE"] = before+"\nDOUBLE=\""+escape(value)+`" # a note`, value
		}
		if got, err := parseDotenv(before, getenv); !maps.Equal(got, want) {
			t.Fatalf("got %q and %v, want %q", got, err, want)
		}
	})
}
