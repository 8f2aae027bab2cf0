package gitrepo

import (
	"slices"
	"strings"

	format "github.com/go-git/go-git/v5/plumbing/format/config"
)

// Settings are the lines of a file such as .git/config. go-git's own reading takes a pushurl for a url, and
// its writing drops comments and turns a bare key, which is true, into false. So it is given one line at a time.
type Settings []Setting

// Setting is one line, with any that continue it.
type Setting struct {
	Section
	// Key is in lower case. A heading has none, and a comment or a line that cannot be read has no section either.
	Key, Value string
	// text is as it is written, with its line break.
	text string
}

// Section is a heading like [remote "origin"]. Its Kind is in lower case.
type Section struct{ Kind, Name string }

// ParseSettings keeps every line, so that [Settings.String] gives the text back.
func ParseSettings(text string) (all Settings) {
	var heading, entry string
	for line := range strings.Lines(text) {
		entry += strings.TrimSuffix(line, "\n") + "\n"
		start, end := strings.TrimSpace(entry), strings.TrimRight(line, "\r\n")
		switch backslashes := len(end) - len(strings.TrimRight(end, `\`)); {
		case start == "" || start[0] == '#' || start[0] == ';':
			all = append(all, Setting{text: entry})
		case backslashes%2 == 1:
			continue // it goes on in the next line
		case start[0] == '[':
			all, heading = append(all, decodeSetting("", entry)), entry
		default:
			all = append(all, decodeSetting(heading, entry))
		}
		entry = ""
	}
	if entry != "" {
		all = append(all, Setting{text: entry + "\n"}) // so that it cannot go on into a line that is added
	}
	return all
}

func decodeSetting(heading, text string) Setting {
	s, decoded := Setting{text: text}, format.New()
	if format.NewDecoder(strings.NewReader(heading+text)).Decode(decoded) != nil || len(decoded.Sections) == 0 {
		return s
	}
	top := decoded.Sections[0]
	s.Kind = strings.ToLower(top.Name)
	options := top.Options
	if len(top.Subsections) > 0 {
		s.Name, options = top.Subsections[0].Name, top.Subsections[0].Options
	}
	if len(options) > 0 {
		s.Key, s.Value = strings.ToLower(options[0].Key), options[0].Value
	}
	return s
}

func (all Settings) String() string {
	var text strings.Builder
	for _, s := range all {
		text.WriteString(s.text)
	}
	return text.String()
}

// Values lists what a key is set to, in order.
func (all Settings) Values(in Section, key string) (values []string) {
	for _, s := range all {
		if s.Section == in && s.Key == key {
			values = append(values, s.Value)
		}
	}
	return values
}

// Get returns the value that counts for a key that has only one, which is the last.
func (all Settings) Get(in Section, key string) string {
	if values := all.Values(in, key); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// Set replaces a key's first value, or else adds it to its section. Like append, it may change what it is given.
func (all Settings) Set(in Section, key, value string) Settings {
	var text strings.Builder
	_ = format.NewEncoder(&text).Encode(format.New().AddOption(in.Kind, in.Name, key, value)) // a builder cannot fail
	added := ParseSettings(text.String())                                                     // the heading and the key
	if i := slices.IndexFunc(all, func(s Setting) bool { return s.Section == in && s.Key == key }); i >= 0 {
		return slices.Replace(all, i, i+1, added[1])
	}
	for i, s := range slices.Backward(all) {
		if s.Section == in {
			return slices.Insert(all, i+1, added[1])
		}
	}
	return append(all, added...)
}
