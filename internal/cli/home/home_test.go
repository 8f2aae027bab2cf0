package home

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zalando/go-keyring"
	"golang.org/x/text/encoding/unicode"
)

func TestDotenvAsPeopleSaveIt(t *testing.T) {
	const clean = `# keys
export A=one # the first
B = "two # words"   # quoted
C='pa$$ ${A}\n'
D=pa$5word#1
  export	E="${A} \"x\"\nline"
F=
G="first
second"
H=${OUTER}/x=y
I=p${!}ss`
	want := map[string]string{
		"A": "one", "B": "two # words", "C": `pa$$ ${A}\n`, "D": "pa$5word#1", "E": "one \"x\"\nline", "F": "", "G": "first\nsecond", "H": "out/x=y",
		"I": "p${!}ss",
	}
	windows := strings.ReplaceAll(clean+"\n", "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for name, saved := range map[string]string{"clean": clean, "CRLF": windows, "BOM": "\ufeff" + windows, "UTF-16": wide} {
		got, err := parseDotenv(Text([]byte(saved)), func(name string) string { return map[string]string{"OUTER": "out"}[name] })
		if err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestDotenvErrorsGiveTheLineAndNoValue(t *testing.T) {
	for _, text := range []string{"A=1\nsecret\n", "A=1\nB=\"secret\nC=2", "\nB='a' secret", "\nmy secret=1"} {
		if _, err := parseDotenv(text, os.Getenv); err == nil || !strings.HasPrefix(err.Error(), "2: ") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func open(t *testing.T, config string) *Home {
	dir := t.TempDir()
	t.Setenv("CAST_HOME", dir)
	must(t, os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600))
	h, err := Open(func(err error) { t.Error(err) })
	must(t, err)
	return h
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAKeyInTheKeychainIsInNoFile(t *testing.T) {
	keyring.MockInit()
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "mock")
	t.Setenv("CAST_KEYCHAIN", "")
	t.Setenv("XAI_API_KEY", "")
	h := open(t, "providers: {xai: {api_key: older}}")
	where, err := h.StoreKey("xai", "sesame")
	must(t, err)
	marker, err := os.ReadFile(filepath.Join(h.keysDir(), "xai.keychain"))
	if where != "the system keychain" || err != nil || len(marker) > 0 || len(h.storedKeys()) != 1 {
		t.Errorf("stored in %s, with the marker %q: %v", where, marker, err)
	}
	if environ, _ := h.Environ(h.Dir); !slices.Contains(environ, "XAI_API_KEY=sesame") {
		t.Error("the server is not given the key")
	}
	_, err = h.DeleteKey("xai")
	must(t, err)
	if _, err := keyring.Get(keychainService, h.account("xai")); err == nil || h.storedKeys() != nil {
		t.Error("the key is still there")
	}
}

func TestSetKeepsTheRest(t *testing.T) {
	for before, want := range map[string]string{
		"":            "defaults:\n  builder_model: echo\n",
		"defaults:\n": "defaults:\n  builder_model: echo\n",
		"# mine\n":    "# mine\n\ndefaults:\n  builder_model: echo\n",
		"\ufeffcast:\r\n  version: \"1.0\" # old\r\ndefaults:\r\n  builder_model: x # why\r\n": "cast:\n  version: \"1.0\" # old\ndefaults:\n  builder_model: echo # why\n",
	} {
		h := open(t, before)
		must(t, h.Set("http://x", "providers", "xai", "base_url"))
		must(t, h.Set("echo", "defaults", "builder_model"))
		must(t, h.Set("", "providers", "xai", "base_url"))
		if got, _ := os.ReadFile(h.configFile()); string(got) != want || h.Defaults.BuilderModel != "echo" {
			t.Errorf("%q became %q, want %q", before, got, want)
		}
	}
}

func TestAnAddressThatWasSetBeatsOneUnderAnotherName(t *testing.T) {
	t.Setenv("ANTHROPIC_BASE_URL", "")
	h := open(t, "providers: {anthropic: {base_url: http://old}}")
	check := func(want string) {
		t.Helper()
		environ, err := h.Environ(h.Dir)
		must(t, err)
		if given := slices.Contains(environ, "ANTHROPIC_BASE_URL="+want); !given || h.BaseURL("anthropic-api") != want {
			t.Errorf("%q is not given to the server, or not shown", want)
		}
	}
	check("http://old")
	must(t, h.Set("http://new", "providers", "anthropic-api", "base_url"))
	check("http://new")
	if found, err := h.DeleteBaseURL("anthropic-api"); !found || err != nil || h.BaseURL("anthropic-api") != "" {
		t.Errorf("%q is left: %v", h.BaseURL("anthropic-api"), err)
	}
}
