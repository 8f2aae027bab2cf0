package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// positive is a flag's number that is at least 1.
type positive int

func (p *positive) String() string { return strconv.Itoa(int(*p)) }
func (p *positive) Type() string   { return "number" }

func (p *positive) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return errors.New("it must be a whole number, at least 1")
	}
	*p = positive(n)
	return nil
}

// choice is a flag's text that narrows what a command acts on, so an empty one must not pass for none.
type choice string

func (c *choice) String() string { return string(*c) }
func (c *choice) Type() string   { return "string" }

func (c *choice) Set(text string) error {
	if *c = choice(text); text == "" {
		return errors.New("it must not be empty")
	}
	return nil
}

// span is a flag's length of time, which can also be written in days.
type span time.Duration

func (s *span) Type() string { return "time" }

func (s *span) String() string {
	if *s == 0 {
		return ""
	}
	return time.Duration(*s).String()
}

func (s *span) Set(text string) error {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		text = fmt.Sprint(24*days, "h")
	}
	length, err := time.ParseDuration(text)
	if err != nil || length < time.Second {
		return errors.New("it must be a second or more, such as 90s, 12h or 30d")
	}
	*s = span(length)
	return nil
}
