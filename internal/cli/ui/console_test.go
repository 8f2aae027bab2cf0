package ui

import (
	"errors"
	"strings"
	"testing"
)

func TestOnlyTheConsoleItselfSendsEscapes(t *testing.T) {
	const hostile = "a\x1b[2J\nb"
	var out strings.Builder
	c := New(strings.NewReader(""), &out, &out)
	c.colorOut = true
	c.Printf("%s|%s|%s|%d\n", hostile, Bold(hostile), errors.New(hostile), 7)
	c.Table("", [][]any{{hostile, "x"}, {"日本", Red("y")}, {"e\u0301", "z"}})
	want := "a␛[2J\nb|\x1b[1ma␛[2J\nb\x1b[0m|a␛[2J\nb|7\n" + "a␛[2J b  x\n日本     \x1b[31my\x1b[0m\n" + "e\u0301        z\n"
	if out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestAYesThatIsPipedInConfirmsNothing(t *testing.T) {
	c := New(strings.NewReader("y\n"), &strings.Builder{}, &strings.Builder{})
	if c.Confirm(t.Context(), "Delete?") == nil {
		t.Error("the command was let go ahead")
	}
}
