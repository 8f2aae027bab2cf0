package git

import (
	"slices"
	"strings"

	format "github.com/go-git/go-git/v5/plumbing/format/config"
)

// settings are the lines of a file such as .git/config. go-git's own reading takes a pushurl for a url, and
// its writing drops comments and turns a bare key, which is true, into false. So it is given one line at a time.
type settings []setting

type setting struct {
	section
	// key is in lower case. A heading has none, and a comment or a line that cannot be read has no section either.
	key, value string
	// text is as it is written, with its line break.
	text string
}

// section is a heading like [remote "origin"]. Its kind is in lower case.
type section struct{ kind, name string }

func parseSettings(text string) (all settings) {
	var heading, entry string
	for line := range strings.Lines(text) {
		entry += strings.TrimSuffix(line, "\n") + "\n"
		start, end := strings.TrimSpace(entry), strings.TrimRight(line, "\r\n")
		switch backslashes := len(end) - len(strings.TrimRight(end, `\`)); {
		case start == "" || start[0] == '#' || start[0] == ';':
			all = append(all, setting{text: entry})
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
		all = append(all, setting{text: entry + "\n"}) // so that it cannot go on into a line that is added
	}
	return all
}

func decodeSetting(heading, text string) setting {
	s, decoded := setting{text: text}, format.New()
	if format.NewDecoder(strings.NewReader(heading+text)).Decode(decoded) != nil || len(decoded.Sections) == 0 {
		return s
	}
	top := decoded.Sections[0]
	s.kind = strings.ToLower(top.Name)
	options := top.Options
	if len(top.Subsections) > 0 {
		s.name, options = top.Subsections[0].Name, top.Subsections[0].Options
	}
	if len(options) > 0 {
		s.key, s.value = strings.ToLower(options[0].Key), options[0].Value
	}
	return s
}

func (all settings) String() string {
	var text strings.Builder
	for _, s := range all {
		text.WriteString(s.text)
	}
	return text.String()
}

// values lists what a key is set to, in order.
func (all settings) values(in section, key string) (values []string) {
	for _, s := range all {
		if s.section == in && s.key == key {
			values = append(values, s.value)
		}
	}
	return values
}

// get returns the value that counts for a key that has only one, which is the last.
func (all settings) get(in section, key string) string {
	if values := all.values(in, key); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// set replaces a key's first value, or else adds it to its section. Like append, it may change what it is given.
func (all settings) set(in section, key, value string) settings {
	var text strings.Builder
	_ = format.NewEncoder(&text).Encode(format.New().AddOption(in.kind, in.name, key, value)) // a builder cannot fail
	added := parseSettings(text.String())                                                     // the heading and the key
	if i := slices.IndexFunc(all, func(s setting) bool { return s.section == in && s.key == key }); i >= 0 {
		return slices.Replace(all, i, i+1, added[1])
	}
	for i, s := range slices.Backward(all) {
		if s.section == in {
			return slices.Insert(all, i+1, added[1])
		}
	}
	return append(all, added...)
}
