package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cast-runtime/cast/internal/access"
	"github.com/cast-runtime/cast/internal/audit"
	"github.com/cast-runtime/cast/internal/chat"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/folder"
	"github.com/cast-runtime/cast/internal/ids"
	"github.com/cast-runtime/cast/memory"
)

// FindSession returns a session that the caller may see. Another's is reported as if there were none.
func (e *Engine) FindSession(ctx context.Context, caller access.Principal, id string) (memory.Session, error) {
	s, found, err := e.Journal.Session(ctx, id)
	if err == nil && (!found || !caller.Sees(s.Owner)) {
		return s, fault.New(fault.NotFound, "there is no session %.256q", id)
	}
	return s, err
}

func (e *Engine) findOwnSession(ctx context.Context, caller access.Principal, id string) (memory.Session, error) {
	s, err := e.FindSession(ctx, caller, id)
	if err == nil && !caller.Controls(s.Owner) {
		return s, fault.New(fault.Forbidden, "session %q belongs to another token", id)
	}
	return s, err
}

// The longest transcript that a session can start from, through any door.
const (
	maxImportTurns    = 25_000
	maxImportMessages = 100_000
)

// CheckImport refuses a transcript that is too long for [Engine.CreateSession]. A door can ask before it decodes one.
func CheckImport(messages, turns int) error {
	const tooLong = "an imported conversation can have at most %d %s: leave out the earliest"
	switch {
	case messages > maxImportMessages:
		return fault.New(fault.TooLarge, tooLong, maxImportMessages, "messages")
	case turns > maxImportTurns:
		return fault.New(fault.TooLarge, tooLong, maxImportTurns, "turns")
	}
	return nil
}

func checkTranscript(transcript []memory.Line) error {
	turns := 0
	for i := range transcript {
		if transcript[i].Role == chat.User {
			turns++
		}
	}
	return CheckImport(len(transcript), turns)
}

// CreateSession starts a session with the name, owner, user and topic of s. It is empty, or goes on from
// a transcript.
func (e *Engine) CreateSession(caller access.Principal, s memory.Session, transcript []memory.Line) (memory.Session, error) {
	if s.Owner == "" && caller.Name == access.AdminName {
		s.Owner = access.OwnerName // so that AUTH_TOKEN can chat in it, as ADMIN_TOKEN can in any
	}
	if s.Owner = cmp.Or(s.Owner, caller.Name); !caller.Controls(s.Owner) {
		return s, fault.New(fault.Forbidden, "making a session for another token takes the admin scope")
	}
	if err := checkTranscript(transcript); err != nil {
		return s, err
	}
	runs, err := memory.Replay(transcript, time.Now())
	if err != nil {
		return s, err
	}
	for _, run := range runs {
		for _, entry := range run.Entries {
			if entry.Message != nil {
				e.maskReply(entry.Message)
			}
		}
	}
	s.ID = ids.New()
	if transcript == nil {
		return e.addSession(s, nil, audit.Event{Actor: caller.Name, Action: "session.create"})
	}
	return e.addSession(s, runs, audit.Event{Actor: caller.Name, Action: "session.import", Detail: fmt.Sprintf("%d messages", len(transcript))})
}

// ForkSession makes a new session from a session's finished runs, up to a turn unless that is 0, and from
// its workspace as it is now.
func (e *Engine) ForkSession(ctx context.Context, caller access.Principal, id, name string, turn int) (memory.Session, error) {
	s, err := e.findOwnSession(ctx, caller, id)
	if err != nil {
		return s, err
	}
	if turn > s.Turns {
		return s, fault.New(fault.Invalid, "turn: the session has only %d", s.Turns)
	}
	runs, err := e.Journal.SessionRuns(ctx, id, true)
	if err != nil {
		return s, err
	}
	runs = slices.DeleteFunc(runs, func(r memory.Run) bool { return !r.State().Finished() || turn > 0 && r.Turn > turn })
	for i := range runs {
		runs[i] = runs[i].Copy()
	}

	s.ID, s.Name = ids.New(), name
	if err = e.copyWorkspace(ctx, id, s.ID); err == nil {
		s, err = e.addSession(s, runs, audit.Event{Actor: caller.Name, Action: "session.fork", Detail: "from " + id})
	}
	if err != nil {
		_ = e.removeFolders(s.ID) // the first failure is the one to report
	}
	return s, err
}

func (e *Engine) copyWorkspace(ctx context.Context, from, to string) error {
	if e.Workspace != "" {
		return nil
	}
	source, _ := e.folders(from)
	target, _ := e.folders(to)
	if err := cmp.Or(e.Sandboxes.Fetch(ctx, from, source), e.Sandboxes.Fetch(ctx, to, target)); err != nil {
		return err
	}
	unreadable, err := folder.Copy(ctx, source, target)
	if unreadable != nil {
		e.Log.Warn("a fork leaves out files that cannot be read", "session", from, "files", unreadable)
	}
	if err != nil {
		return err
	}
	e.Sandboxes.Changed(to, target)
	return e.Sandboxes.Save(ctx, to, nil)
}

func (e *Engine) addSession(s memory.Session, runs []memory.Run, event audit.Event) (memory.Session, error) {
	for _, label := range [...][2]string{{"name", s.Name}, {"owner", s.Owner}, {"user", s.User}, {"topic", s.Topic}} {
		if err := checkLabel(label[0], label[1]); err != nil {
			return s, err
		}
	}
	s.Turns, s.CreatedAt = len(runs), time.Now().UTC().Truncate(time.Microsecond)
	s.ActiveAt, event.Target = s.CreatedAt, s.ID
	for i := range runs {
		runs[i].Header = memory.Header{ID: ids.New(), Session: s.ID, Turn: i + 1, Owner: s.Owner, Revision: runs[i].Revision}
	}
	return s, e.Journal.AddSession(s, runs, event)
}

// RenameSession gives a session a name, or takes it away.
func (e *Engine) RenameSession(ctx context.Context, caller access.Principal, id, name string) (memory.Session, error) {
	s, err := e.findOwnSession(ctx, caller, id)
	if err = cmp.Or(err, checkLabel("name", name)); err != nil {
		return s, err
	}
	s.Name = name
	return s, e.Journal.RenameSession(id, name, audit.Event{Actor: caller.Name, Action: "session.rename", Target: id, Detail: name})
}
