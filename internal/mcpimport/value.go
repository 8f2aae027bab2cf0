package mcpimport

import (
	"regexp"
	"strings"
	"sync"

	"github.com/cast-runtime/cast/internal/spec"
)

// Secrets is where one server's secret values go. Each method returns a reference, as ${NAME}.
type Secrets interface {
	// Keep stores a value. The label says what it is.
	Keep(label, value string) string
	// Ask is for a value that the file does not have.
	Ask(label string) string
	// Refer is for a variable that the file names.
	Refer(name string) string
	// Has reports whether such a variable is set.
	Has(name string) bool
}

type converter struct {
	Secrets
	// bare says that $NAME is a variable.
	bare bool
}

type patterns struct{ variable, bare, reference, assignment, scheme, address, parameter, secretName, secretInside, word *regexp.Regexp }

var pattern = sync.OnceValue(func() patterns {
	const secret = `token|secret|key|passw|passphrase|pwd|auth|credential|cookie|bearer|session|signature|` +
		`(?:^|[^a-z])(?:pass|pw|pat|pin|sig|dsn|jwt|code)(?:$|\b|_)`
	return patterns{
		variable:     regexp.MustCompile(`\$\{[^{}]*\}|\$[A-Za-z_]\w*`),
		bare:         regexp.MustCompile(`[" =]\$[A-Z_][A-Z0-9_]+["/]`),
		reference:    regexp.MustCompile(`\$\{[A-Za-z_]\w*\}`),
		assignment:   regexp.MustCompile(`(?s)^(-*[A-Za-z][\w.-]*)(=|: *)(.*)$`),
		scheme:       regexp.MustCompile(`^(?i:bearer|basic|token) +`),
		address:      regexp.MustCompile(`^([A-Za-z][\w+.:-]*://)(?:([^/?#:\s]*)(:[^/?#\s]*)?@)?([\w.${}-]*(?::\d+|:\$\{\w+\})?|\[[\w:]+\](?::\d+)?)(/[^?#\s;]*)?([?#;]\S*)?$`),
		parameter:    regexp.MustCompile(`[^?#&;]+`),
		secretName:   regexp.MustCompile(`(?i)` + secret),
		secretInside: regexp.MustCompile(`(?i)(?:` + secret + `)[\w-]*["']?(?:\s*[:=]\s*|\s+)[^\s$]|:[^\s/@$]+@|://[^/\s]*:[^\d$\s]\S*@`),
		word:         regexp.MustCompile(`^(?:\d{1,5}|[a-z]{1,20}\d{0,2}|[A-Z]{1,12}\d{0,2}|[a-z]{0,12}(?:[A-Z][a-z]{2,12}){1,4}\d{0,2}|\w{1,4})$`),
	}
})

// value converts a setting, whose name is label.
func (c converter) value(label, written string) string { return c.hide(label, c.references(written)) }

// references rewrites each program's variables as Cast's.
func (c converter) references(written string) string {
	return pattern().variable.ReplaceAllStringFunc(written, func(match string) string {
		inner, braced := strings.CutPrefix(match, "${")
		if !braced {
			if c.bare {
				return c.Refer(match[1:])
			}
			return match
		}
		name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(strings.TrimSuffix(inner, "}"), "env:"), ":-")
		switch {
		case name == "/" || name == "pathSeparator":
			return "/"
		case name == "userHome":
			return c.Refer("HOME")
		case hasFallback && !c.Has(name):
			return fallback
		case strings.HasPrefix(name, "workspace") || len(spec.References("${"+name+"}")) == 0: // only that program knows it
			return c.Ask(strings.TrimPrefix(name, "input:"))
		}
		return c.Refer(name)
	})
}

// hideArgument is hide for a word that may carry its own label, as --key=value or "Header: value" do.
func (c converter) hideArgument(label, arg string) string {
	parts := pattern().assignment.FindStringSubmatch(arg)
	if parts == nil || strings.HasPrefix(parts[3], "//") || isSecretName(label) || !isPlain(parts[1]) || parts[2] == ":" && !isSecretName(parts[1]) {
		return c.hide(label, arg)
	}
	return parts[1] + parts[2] + c.hide(parts[1], parts[3])
}

// hide stores a value unless both it and its label look harmless. Of an address it stores only the parts that do not.
func (c converter) hide(label, value string) string {
	if !isSecretName(label) || strings.HasSuffix(strings.ToLower(label), "url") {
		if parts := pattern().address.FindStringSubmatch(value); parts != nil {
			return c.hideInAddress(parts)
		}
	}
	if value == "true" || value == "false" || !isSecretName(label) && isPlain(value) {
		return value
	}
	hidden := pattern().scheme.FindString(value)
	value = value[len(hidden):]
	// A stored value is not searched for references, so those stay outside.
	references := append(pattern().reference.FindAllString(value, -1), "")
	for i, piece := range pattern().reference.Split(value, -1) {
		if strings.Trim(piece, " \t\r\n:/") != "" {
			piece = c.Keep(label, piece)
		}
		hidden += piece + references[i]
	}
	return hidden
}

func (c converter) hideInAddress(parts []string) string {
	address, user, password, host := parts[1], parts[2], parts[3], parts[4]
	if password != "" {
		address += c.hide("user", user) + ":" + c.hide("password", password[1:]) + "@"
	} else if user != "" || strings.HasPrefix(parts[0], address+"@") {
		address += c.hide("user", user) + "@"
	}
	segments := strings.Split(parts[5], "/")
	for i, segment := range segments {
		segments[i] = c.hide("path", segment)
	}
	return address + host + strings.Join(segments, "/") +
		pattern().parameter.ReplaceAllStringFunc(parts[6], func(pair string) string { return c.hideArgument("query", pair) })
}

func isSecretName(label string) bool {
	return !strings.HasPrefix(label, "--no-") && pattern().secretName.MatchString(label)
}

// isPlain reports whether a value is made of words and small numbers, as paths and package names are.
func isPlain(value string) bool {
	value, _, _ = strings.Cut(value, "@sha256:")
	if pattern().secretInside.MatchString(value) || strings.Count(value, "${") != len(spec.References(value)) {
		return false
	}
	for word := range strings.FieldsFuncSeq(pattern().reference.ReplaceAllString(value, " "), func(r rune) bool {
		return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	}) {
		if !pattern().word.MatchString(word) {
			return false
		}
	}
	return true
}
