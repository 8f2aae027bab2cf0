package mcpimport_test

import (
	"bytes"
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
