package mcpimport_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/jsonx"
	"github.com/cast-runtime/cast/internal/mcpimport"
)

func TestAFenceIsNamed(t *testing.T) {
	if _, err := mcpimport.Read([]byte("```json\n{}\n```\n")); err == nil || !strings.Contains(err.Error(), "remove the ``` lines") {
		t.Error(err)
	}
}

// Searching the rest of the file again for the end of each would take hours.
func TestWhatIsNeverClosedIsReadOnce(t *testing.T) {
	for _, opening := range []string{"/*,", `\",`} {
		if _, err := mcpimport.Read([]byte("{" + strings.Repeat(opening, 100_000))); !fault.Is(err, fault.Invalid) {
			t.Errorf("%s: %v", opening, err)
		}
	}
}

// Comparing each with all before it would take many minutes.
func TestServersOfOneNameAreNumberedOnce(t *testing.T) {
	const kinds = 20_000
	file := []byte(`{"mcpServers":{"a-3":{"url":"mine"}},"projects":{`)
	for i := range 2 * kinds {
		file = fmt.Appendf(file, `"%05d":{"mcpServers":{"a":{"url":%*s"%d"}}},`, i, i/kinds, "", i%kinds)
	}
	entries, err := mcpimport.Read(append(file, "}}"...))
	if got := fmt.Sprintf("%d %s%s%s%s", len(entries), entries["a"], entries["a-2"], entries["a-3"], entries["a-4"]); err != nil ||
		got != `20001 {"url":"0"}{"url":"1"}{"url":"mine"}{"url":"2"}` {
		t.Errorf("got %s: %v", got, err)
	}
}

// FuzzRead checks that any file gives servers or a reason, and that a server's JSON comes whole through comments.
func FuzzRead(f *testing.F) {
	f.Add(`{"command":"a // b","args":["/* c */",",]"],"env":{"A":1}}`)
	f.Add("[mcp_servers.a]\nurl = 'https://u:p@example.com/a?key=${B:-c}'\n")
	f.Add(`{"projects":{"/a":{"mcpServers":{"b":{"command":"cmd /c 'x y'",}}}}} // end`)
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := mcpimport.Read([]byte(text))
		if err != nil && !fault.Is(err, fault.Invalid) {
			t.Fatal(err)
		}
		for _, entry := range entries {
			if server, _, err := mcpimport.Convert(entry, "", store{}); err == nil && (server.Command == nil) == (server.URL == "") {
				t.Fatalf("%s became %+v", entry, server)
			}
		}
		if !jsonx.Raw(text).IsValid() {
			return
		}
		entries, err = mcpimport.Read([]byte("// \"\n{\"servers\": { /* , */ \"a\": " + text + ", },}"))
		if err != nil || !bytes.Equal(entries["a"], []byte(strings.TrimSpace(text))) {
			t.Fatalf("got %s: %v", entries["a"], err)
		}
	})
}

func TestAnAddressWithAnEmptyUserStaysAsItIs(t *testing.T) {
	convert(t, []string{"redis://@cache:6379"})
}

// FuzzArguments checks that hiding the secrets among a command's arguments changes nothing that it is given.
func FuzzArguments(f *testing.F) {
	f.Add("--token", "Bearer abc123XYZ")
	f.Add("--db=postgres://u:p4ss@h:5432/d?key=x;y#z", "X-Key: a/b")
	f.Fuzz(func(t *testing.T, first, second string) {
		if both := first + " " + second; utf8.ValidString(both) && !strings.Contains(both, "$") {
			convert(t, []string{first, second})
		}
	})
}
