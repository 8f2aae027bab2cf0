package notes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cast-runtime/cast/internal/owner"
)

// File is where the owner's notes are mirrored, within the agent's folder.
const File = "memory/notes.md"

const (
	// editionFile lies beside notes.md, and has the stamp that was last written there. Without it, a file that
	// replaces the mirror could not be told from one that comes with a new folder.
	editionFile = ".cast-edition"
	maxFileSize = 64 << 20
	// settleTime is how long a file must have been left alone, so that it is not read halfway through a save.
	settleTime = 20 * time.Millisecond
)

// mirror is notes.md. The database is the truth: trouble with the file is logged, and stops nothing.
type mirror struct {
	path string
	// seen is the file as it was when it was last read or written, and nil before the first look.
	seen atomic.Pointer[fileState]

	// mu is held while notes change, and guards unread.
	mu sync.Mutex
	// unread is set while the file holds something that could not be taken in, and so must not be replaced.
	unread bool
}

// fileState is zero for a file that is not there.
type fileState struct {
	size, modified int64
	mode           fs.FileMode
}

func stateOf(path string) fileState {
	info, err := os.Stat(path)
	if err != nil {
		return fileState{}
	}
	return fileState{info.Size(), info.ModTime().UnixNano(), info.Mode()}
}

func (m *mirror) untouched() bool {
	seen := m.seen.Load()
	return seen != nil && *seen == stateOf(m.path)
}

// refresh takes in any edit of the file.
func (s *Store) refresh(ctx context.Context) error {
	if s.db.Shared() {
		return s.catchUp(ctx)
	}
	if s.mirror.untouched() {
		return nil
	}
	s.mirror.mu.Lock()
	defer s.mirror.mu.Unlock()
	return s.takeIn(ctx)
}

// change runs edit in a transaction, after any edit of the file, and brings the file up to date.
func (s *Store) change(ctx context.Context, edit func(*batch) error) error {
	if s.db.Shared() {
		_, err := s.write(ctx, edit)
		return err
	}
	s.mirror.mu.Lock()
	defer s.mirror.mu.Unlock()
	if err := s.takeIn(ctx); err != nil {
		return err
	}
	done, err := s.write(ctx, edit)
	if err == nil && done.changes > 0 && !s.mirror.extend(done) {
		s.writeOut(ctx, nil)
	}
	return err
}

// takeIn is refresh for a caller that holds the lock.
func (s *Store) takeIn(ctx context.Context) error {
	m := &s.mirror
	if s.db.Shared() || m.untouched() {
		return nil
	}
	if err := s.findUsed(ctx); err != nil {
		return err
	}
	state, data, err := m.read()
	if m.unread = err != nil; m.unread {
		s.log.Warn("edits of "+File+" do not count until this is mended", "error", err)
	}
	if len(data) > 0 {
		written, edition := parse(s.Scrub(string(data)))
		if edition == 0 && !bytes.Contains(data, []byte(guideStart)) { // written anew, and not cut short
			edition = m.lastEdition()
		}
		d, err := s.compare(ctx, written, edition)
		if err == nil && len(d.added)+len(d.removed) > 0 {
			_, err = s.write(ctx, d.apply)
		}
		if err != nil {
			return err
		}
	}
	m.seen.Store(&state)
	s.writeOut(ctx, data)
	return nil
}

// read returns the file's text as UTF-8, and none if there is no file.
func (m *mirror) read() (fileState, []byte, error) {
	state := stateOf(m.path)
	for tries := 0; tries < 5 && time.Since(time.Unix(0, state.modified)).Abs() < settleTime; tries++ {
		time.Sleep(settleTime)
		state = stateOf(m.path)
	}
	if !state.mode.IsRegular() || state.size > maxFileSize {
		return state, nil, fmt.Errorf("it is not an ordinary file of at most %d MiB", maxFileSize>>20)
	}
	// A cloned folder could otherwise have any of its user's files given to the model, and then overwritten.
	if target, err := filepath.EvalSymlinks(m.path); err == nil && filepath.Base(target) != filepath.Base(File) {
		return state, nil, errors.New("it is a link to a file of another name")
	}
	data, err := os.ReadFile(m.path)
	if errors.Is(err, fs.ErrNotExist) {
		return state, nil, nil
	}
	if err != nil {
		return state, nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return state, nil, errors.New("it is not UTF-8 text: save it as that")
	}
	return state, data, nil
}

// writeOut brings the file up to date. held is what it is known to hold, if anything.
func (s *Store) writeOut(ctx context.Context, held []byte) {
	if s.mirror.unread {
		return
	}
	data, err := s.markdown(context.WithoutCancel(ctx))
	if err == nil && data != nil && !bytes.Equal(data, held) {
		err = s.mirror.replace(data)
	}
	if err != nil {
		s.log.Warn("cannot update "+File+"; the notes are safe in the database", "error", err)
	}
}

// extend writes one new note into the file, which spares reading all the others from the database. It
// reports whether that was all there was to do.
func (m *mirror) extend(done revision) bool {
	if m.unread || done.changes != 1 || done.added == nil {
		return false
	}
	file, _ := os.ReadFile(m.path) // a missing file is of no edition
	file, ok := renderInto(file, done)
	return ok && m.replace(file) == nil
}

func (m *mirror) replace(data []byte) error {
	path, mode := m.path, fs.FileMode(0o600)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path, mode = target, stateOf(target).mode
	}
	if mode&0o200 == 0 {
		return errors.New("it is read-only")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(path), ".cast-tmp-notes")
	defer os.Remove(draft)
	if err := writeAnew(draft, data, mode); err != nil {
		return err
	}
	memory := filepath.Dir(m.path)
	defer owner.InheritAll(filepath.Dir(memory), filepath.Base(memory))
	state := stateOf(draft)
	if !m.untouched() {
		return nil // it has just been edited, and is written when that is taken in
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	m.seen.Store(&state)
	_, lastLine := cutStamp(data)
	return writeAnew(filepath.Join(memory, editionFile), lastLine, 0o600)
}

// writeAnew is [os.WriteFile] that replaces a link, and does not follow it.
func writeAnew(path string, data []byte, mode fs.FileMode) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.WriteFile(path, data, mode)
}

// lastEdition is the edition that was last written to this folder, or zero.
func (m *mirror) lastEdition() int64 {
	lastLine, _ := os.ReadFile(filepath.Join(filepath.Dir(m.path), editionFile)) // a new folder has none
	_, edition := parse(string(lastLine))
	return edition
}
