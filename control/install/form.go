package install

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cast-runtime/cast/internal/spec"
)

// Input is a value that a server takes from whoever installs it.
type Input struct {
	Name        string   `json:"name" doc:"Its key under values."`
	Description string   `json:"description,omitempty"`
	Required    bool     `json:"required"`
	Secret      bool     `json:"secret"`
	Default     string   `json:"default,omitempty"`
	Choices     []string `json:"choices,omitempty"`
	Missing     bool     `json:"missing" doc:"It is required, and has neither a value nor a default."`
}

// form fills in an entry's fields from the user's values.
type form struct {
	Request
	secrets *keeper
	inputs  []Input
	// filled is the text for each input.
	filled map[string]string
	// size counts the bytes that have been put in fields.
	size int
	err  error
}

func (f *form) refuse(format string, args ...any) {
	f.err = cmp.Or(f.err, fmt.Errorf(format, args...))
}

// put returns a value that is to go in a field. An entry can ask for a long one many times over.
func (f *form) put(value string) string {
	if f.size += len(value); f.size > maxServer {
		f.refuse("its values are larger than %d KiB in all", maxServer>>10)
		return ""
	}
	return value
}

var placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$?\{[\w.-]+\}`) })

// fill returns a field's text, and false if it is to be left out.
func (f *form) fill(name string, from field) (text string, set bool) {
	if from.Value == "" {
		text = f.put(f.input(name, from))
		return text, text != ""
	}
	set = true
	text = placeholder().ReplaceAllStringFunc(from.Value, func(match string) string {
		key := strings.Trim(match, "${}")
		variable, declared := from.Variables[key]
		if !declared {
			// Publishers write "Bearer {key}" and ${KEY} with no variable. Each means a value of the user's.
			if !from.Secret && match[0] != '$' {
				return match
			}
			variable = field{Description: from.Description, Secret: true}
		}
		variable.Required, variable.Secret = variable.Required || from.Required, variable.Secret || from.Secret
		value := variable.Value
		if value == "" {
			value = f.input(key, variable)
		}
		set = set && value != ""
		return f.put(value)
	})
	return text, set
}

func (f *form) input(name string, from field) string {
	name = line(name)
	if text, seen := f.filled[name]; seen {
		return text
	}
	in := Input{Name: name, Description: line(from.Description), Required: from.Required, Secret: from.Secret}
	if in.Secret || strings.Contains(from.Default, "${") { // these stand for the user's own value
		from.Default = ""
	}
	in.Default = line(from.Default)
	for _, choice := range from.Choices {
		in.Choices = append(in.Choices, line(choice))
	}
	given := strings.TrimSpace(f.Values[name])
	text, named := cmp.Or(given, from.Default), spec.References(given)
	switch {
	case len(named) > 0 && (!in.Secret || strings.HasSuffix(given, "${"+named[0]+"}")):
		for _, secret := range named {
			f.secrets.allow(secret)
		}
	case given != "" && len(in.Choices) > 0 && !slices.Contains(in.Choices, given):
		f.refuse("%s must be one of: %s", name, strings.Join(in.Choices, ", "))
	case given != "" && in.Secret && f.fromModel:
		f.refuse("%s is secret: leave it out, and have the user store the secret that the plan then names", name)
	case given != "" && in.Secret:
		text = f.secrets.Keep(name, given)
	case text == "" && in.Required:
		if in.Missing, text = true, "<"+name+">"; in.Secret {
			text = f.secrets.Ask(name)
		}
	}
	f.inputs, f.filled[name] = append(f.inputs, in), text
	return text
}

// named fills in environment variables or headers.
func (f *form) named(fields []field) map[string]string {
	texts := map[string]string{}
	for _, from := range fields {
		if text, set := f.fill(from.Name, from); set {
			texts[from.Name] = text
		}
	}
	return texts
}

func (f *form) arguments(fields []field) (args []string) {
	for i, from := range fields {
		if from.Type != "named" {
			if text, set := f.fill(cmp.Or(from.Hint, fmt.Sprint("argument", i+1)), from); set {
				args = append(args, text)
			}
			continue
		}
		flag := from.Name
		if !strings.HasPrefix(flag, "-") {
			flag = "--" + flag
		}
		isSwitch := from.Format == "boolean" && from.Value == ""
		switch text, set := f.fill(strings.TrimLeft(flag, "-"), from); {
		case isSwitch && text == "true":
			args = append(args, flag)
		case set && (!isSwitch || text != "false"):
			args = append(args, flag, text)
		}
	}
	return args
}
