package tui

import (
	"cmp"
	"errors"
	"strings"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/wording"
)

// mostSessions is how many the picker has, the latest first.
const mostSessions = "200"

func session(s *script, args []string) error {
	switch {
	case len(args) == 0 || args[0] == "resume" && len(args) == 1 || args[0] == "list":
		return sessions(s, nil)
	case args[0] == "new":
		return newSession(s, args[1:])
	case args[0] == "resume":
		return resumeSession(s, strings.Join(args[1:], " "))
	}
	return cast("session")(s, args)
}

func (s *script) open(session string) { s.do(func(m *model) { m.open(session) }) }

func newSession(s *script, args []string) (err error) {
	var made client.Session
	if len(args) > 0 {
		if err = s.decode(&made, "session", "new", "--name", strings.Join(args, " ")); err != nil {
			return err
		}
	}
	s.open(made.ID)
	return nil
}

func resumeSession(s *script, typed string) error {
	var found client.Session
	err := s.decode(&found, "session", "show", typed)
	if err == nil {
		s.open(found.ID)
	}
	return err
}

func sessions(s *script, _ []string) error {
	for {
		var all []client.Session
		if err := s.decode(&all, "session", "list", "--count", mostSessions); err != nil {
			return err
		}
		if len(all) == 0 {
			s.print("No sessions yet.")
			return nil
		}
		byID, choices := map[string]client.Session{}, []choice{}
		for _, one := range all {
			cells := []string{cmp.Or(one.Title, "Untitled"), when(one.ActiveAt), wording.Count(int(one.Turns), "turn"), ""}
			if one.ID == s.Session {
				cells[3] = "this one"
			}
			byID[one.ID], choices = one, append(choices, choice{one.ID, cells})
		}
		a, err := s.choose("Sessions", choices, shortcut{"R", "resume"}, shortcut{"F", "fork"}, shortcut{"N", "rename"}, shortcut{"D", "delete"})
		if err != nil {
			return err
		}
		switch chosen := byID[a.value]; a.key {
		case "N":
			err = renameSession(s, chosen)
		case "D":
			err = deleteSession(s, chosen)
		case "F":
			if err := s.decode(&chosen, "session", "fork", chosen.ID); err != nil {
				return err
			}
			fallthrough
		default:
			s.open(chosen.ID)
			return nil
		}
		if err != nil && !errors.Is(err, errDismissed) {
			return err
		}
	}
}

func renameSession(s *script, one client.Session) error {
	name, err := s.prompt("The session's name", one.Name)
	if err != nil {
		return err
	}
	return s.cast("session", "rename", "--", one.ID, name)
}

func deleteSession(s *script, one client.Session) error {
	err := s.cast("session", "delete", "--", one.ID)
	if err == nil && one.ID == s.Session {
		s.open("")
	}
	return err
}
