package notes

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/cast-runtime/cast/internal/db"
	"github.com/cast-runtime/cast/internal/fault"
	"github.com/cast-runtime/cast/internal/secrets"
)

// Store keeps every memory's notes. It is safe for concurrent use.
type Store struct {
	db     *db.DB
	masker *secrets.Masker
	log    *slog.Logger
	mirror mirror
	// used is set once there is known to have been a note.
	used atomic.Bool
	// heard counts the news of a first note, and asked is what it was when the database was last asked.
	heard, asked atomic.Int64
}

// New returns the notes in database, with the owner's mirrored in the agent's folder unless replicas share
// them. It reads nothing yet.
func New(database *db.DB, agentDir string, masker *secrets.Masker, log *slog.Logger) *Store {
	s := &Store{db: database, masker: masker, log: log, mirror: mirror{path: filepath.Join(agentDir, File)}}
	s.heard.Store(1)
	database.Hear(firstNoteTopic, func(string) { s.heard.Add(1) }) // for as long as the database is open
	return s
}

// Empty reports that there is surely no note at all. It takes in any edit of notes.md first, and when
// there has been none it costs one stat.
func (s *Store) Empty(ctx context.Context) (bool, error) {
	err := s.refresh(ctx)
	return !s.used.Load(), err
}

// View picks notes. The zero view has everyone's.
type View struct{ own, also string }

// Sees is what a memory's runs are shown: its own notes, and the shared ones.
func (s Scope) Sees() View { return View{s.shelf(), sharedShelf} }

// Holds is a memory's own notes.
func (s Scope) Holds() View {
	if s == Owner() {
		return s.Sees()
	}
	return View{s.shelf(), s.shelf()}
}

func (v View) narrow(condition string, args []any) (string, []any) {
	if v == (View{}) {
		return condition, args
	}
	return condition + " AND shelf IN (?, ?)", append(args, v.own, v.also)
}

// List returns up to limit notes, the newest first, and the cursor of the next page if there is one.
func (s *Store) List(ctx context.Context, view View, cursor string, limit int) (page []Note, next string, err error) {
	before := int64(math.MaxInt64)
	if cursor != "" {
		if before, err = strconv.ParseInt(cursor, 10, 64); err != nil {
			return nil, "", fault.New(fault.Invalid, "the page cursor is not one that this server gave out: start again without it")
		}
	}
	if empty, err := s.Empty(ctx); empty || err != nil {
		return nil, "", err
	}
	condition, args := view.narrow("seq < ?", []any{before})
	page, err = db.All(ctx, s.db, (*Note).fields, selectNotes+"WHERE "+condition+" ORDER BY seq DESC LIMIT ?", append(args, limit+1)...)
	if len(page) > limit {
		page, next = page[:limit], strconv.FormatInt(page[limit-1].seq, 10)
	}
	return page, next, err
}

// InRun is the actor of a change that a run makes. Its journal records that, and the audit log every other.
const InRun = ""

// Add saves a note, scrubbed, and returns it once it is on disk. If the memory has that note already it
// keeps the one, which becomes shared if n is.
func (s *Store) Add(ctx context.Context, actor string, n Note) (saved Note, err error) {
	if err := s.prepare(&n); err != nil {
		return Note{}, err
	}
	err = s.change(ctx, func(b *batch) (err error) {
		if saved, err = b.put(n); err != nil {
			return err
		}
		return b.audit(actor, "note.add", saved)
	})
	return saved, err
}

func (s *Store) prepare(n *Note) error {
	if len(n.Text) > MaxText {
		return fault.New(fault.Invalid, "a note's text can have at most %d bytes: make several shorter notes", MaxText)
	}
	if len(n.Category) > MaxCategory {
		return fault.New(fault.Invalid, "a note's category can have at most %d bytes", MaxCategory)
	}
	n.Category, n.Text = s.Line(n.Category), s.Line(n.Text)
	switch {
	case n.Text == "":
		return fault.New(fault.Invalid, "the note's text is empty: say what to remember")
	case n.Shared && n.Scope != Owner():
		return fault.New(fault.Invalid, "only the owner's notes can be shared: leave out shared, or the principal and the user")
	}
	n.identify()
	return nil
}

// Remove deletes one of the view's notes.
func (s *Store) Remove(ctx context.Context, actor string, view View, id string) error {
	var found bool
	condition, args := view.narrow("id = ?", []any{id})
	err := s.change(ctx, func(b *batch) (err error) {
		var n Note
		if n, found, err = db.One(ctx, b.tx, (*Note).fields, selectNotes+"WHERE "+condition, args...); !found {
			return err
		}
		return errors.Join(b.remove(n), b.audit(actor, "note.delete", n))
	})
	if err == nil && !found {
		err = fault.New(fault.NotFound, "this memory has no note %q", id)
	}
	return err
}

// Learn saves what reflection found, leaving out whatever cannot be a note, and then drops the oldest that
// reflection put in a category beyond the newest keep. done runs in the same transaction.
func (s *Store) Learn(ctx context.Context, found []Note, keep int, done func(*db.Tx) error) error {
	var usable []Note
	for _, n := range found {
		if n.Source, n.Shared = FromReflection, false; s.prepare(&n) == nil {
			usable = append(usable, n)
		}
	}
	return s.change(ctx, func(b *batch) error {
		for _, n := range usable {
			if _, err := b.put(n); err != nil {
				return err
			}
			if err := b.trim(n, keep); err != nil {
				return err
			}
		}
		return done(b.tx)
	})
}
