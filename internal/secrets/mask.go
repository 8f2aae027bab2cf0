package secrets

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cast-runtime/cast/internal/jsonx"
)

// Masked stands in the place of a secret.
const Masked = "[secret]"

// shortest keeps values such as "true" or "prod" from being masked wherever they occur as words.
const shortest = 8

// Masker hides known secret values in text. Its zero value knows none.
type Masker struct {
	adding sync.Mutex
	// values has the longest first, so that a secret which contains another is hidden whole.
	values atomic.Pointer[[]string]
}

// Add makes a value known, as it is and as it reads inside a JSON string.
func (m *Masker) Add(value string) {
	value = strings.TrimSpace(value)
	if len(value) < shortest || slices.Contains(m.known(), value) {
		return
	}
	quoted := jsonx.AppendString(nil, value)
	m.adding.Lock()
	defer m.adding.Unlock()
	values := append(slices.Clone(m.known()), value, string(quoted[1:len(quoted)-1]))
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	values = slices.Compact(values)
	m.values.Store(&values)
}

// Forget undoes Add, for a value that is no longer good for anything.
func (m *Masker) Forget(value string) {
	quoted := jsonx.AppendString(nil, value)
	m.adding.Lock()
	defer m.adding.Unlock()
	values := slices.DeleteFunc(slices.Clone(m.known()), func(known string) bool { return known == value || known == string(quoted[1:len(quoted)-1]) })
	m.values.Store(&values)
}

func (m *Masker) known() []string {
	if values := m.values.Load(); values != nil {
		return *values
	}
	return nil
}

// Mask returns text without the known values.
func (m *Masker) Mask(text string) string {
	for _, value := range m.known() {
		text = strings.ReplaceAll(text, value, Masked)
	}
	return text
}

// MaskJSON is Mask for JSON, which stays valid: a secret that stands as a bare number is left.
func (m *Masker) MaskJSON(data jsonx.Raw) jsonx.Raw {
	// With any other escape a secret reads as Add has it. JSON within a string has its escapes doubled.
	text := string(data)
	if !strings.Contains(text, `\u`) && !strings.Contains(text, `\/`) && !strings.Contains(text, `\\`) && m.Mask(text) == text {
		return data
	}
	return jsonx.MapStrings(data, m.Mask)
}

// Writer masks what is written to w. Each write must be whole, as a logger's are.
func (m *Masker) Writer(w io.Writer) io.Writer { return maskingWriter{m, w} }

type maskingWriter struct {
	masker *Masker
	to     io.Writer
}

func (w maskingWriter) Write(p []byte) (int, error) {
	if _, err := io.WriteString(w.to, w.masker.Mask(string(p))); err != nil {
		return 0, err
	}
	return len(p), nil
}
