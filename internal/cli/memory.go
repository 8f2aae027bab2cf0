package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cast-runtime/cast/client"
	"github.com/cast-runtime/cast/internal/cli/ui"
	"github.com/cast-runtime/cast/internal/wording"
)

func (a *app) memoryCommand() *cobra.Command {
	return a.listFamily("memory", "List, search, add and delete an agent's notes", "List everyone's notes, the newest first", a.listNotes,
		a.agentCommand("search AGENT WORDS...", "Find notes, the best first", a.listNotes),
		a.addNoteCommand(), a.forcible(a.agentCommand("delete AGENT ID", "Delete a note", a.deleteNote)))
}

func notesOf(ctx context.Context, t *target, words []string) ([]client.Note, error) {
	return all(func(cursor string) (client.NotePage, error) {
		return t.ListNotes(ctx, &client.ListNotesOptions{Cursor: cursor, Limit: 1000, Q: strings.Join(words, " ")})
	})
}

func (a *app) listNotes(ctx context.Context, t *target, words []string) error {
	notes, err := notesOf(ctx, t, words)
	if err != nil {
		return err
	}
	return showList(a, notes, "No notes.", "ID WHOSE WHEN NOTE", func(note client.Note) []any {
		if note.Shared {
			note.Text = "[shared] " + note.Text
		}
		return []any{short(note.ID), strings.TrimSuffix(note.Principal+"/"+note.User, "/"), ago(note.CreatedAt), note.Text}
	})
}

func (a *app) addNoteCommand() *cobra.Command {
	var request client.NoteRequest
	cmd := a.agentCommand("add AGENT TEXT", "Add a note to the owner's memory", func(ctx context.Context, t *target, args []string) error {
		request.Text = args[0]
		note, err := t.AddNote(ctx, request)
		if err != nil {
			return err
		}
		return a.Done(note, "Noted: %s", note.Text)
	})
	cmd.Flags().BoolVar(&request.Shared, "shared", false, "let everyone who talks to the agent see it")
	cmd.Flags().StringVar(&request.User, "user", "", "put it in this `person`'s memory instead")
	return cmd
}

func (a *app) deleteNote(ctx context.Context, t *target, args []string) error {
	notes, err := notesOf(ctx, t, nil)
	if err != nil {
		return err
	}
	notes = slices.DeleteFunc(notes, func(note client.Note) bool { return !isID(note.ID, args[0]) })
	if len(notes) != 1 {
		return fmt.Errorf("%q matches %s: take an id from %s", args[0], wording.Count(len(notes), "note"), t.hint("memory"))
	}
	if err := a.Confirm(ctx, "Delete the note “%s”?", ui.Shorten(notes[0].Text, 200)); err != nil {
		return err
	}
	if err := t.DeleteNote(ctx, notes[0].ID); err != nil {
		return err
	}
	return a.Done(notes[0], "Deleted the note.")
}
