package db

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// numberedForms remembers what [numbered] has made. Queries are constants, so it stays small.
var numberedForms sync.Map

// numbered writes a query's placeholders as PostgreSQL wants them. No query has a ? in a literal.
func numbered(query string) string {
	if form, ok := numberedForms.Load(query); ok {
		return form.(string)
	}
	var form strings.Builder
	for i, piece := range strings.Split(query, "?") {
		if i > 0 {
			form.WriteString("$" + strconv.Itoa(i))
		}
		form.WriteString(piece)
	}
	numberedForms.Store(query, form.String())
	return form.String()
}

// storable returns a copy of args without what PostgreSQL refuses in text: NUL, and bytes that are not UTF-8.
// A journal is JSON, which has neither. They come in ids that match nothing, and in remarks.
func storable(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		if text, ok := arg.(string); ok && (strings.IndexByte(text, 0) >= 0 || !utf8.ValidString(text)) {
			args[i] = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
		}
	}
	return args
}

// inPostgres translates a migration. Text sorts by its bytes there too, which cursors and ranks rely on.
func inPostgres(script string) string {
	return strings.NewReplacer(" WITHOUT ROWID", "", " BLOB", " BYTEA", " INTEGER", " BIGINT", " TEXT", ` TEXT COLLATE "C"`).Replace(script)
}

// asOne joins statements that change rows, and a condition for them, into one.
func asOne(condition Statement, statements []Statement) Statement {
	last := SQL(`SELECT 1`)
	if condition.SQL != "" {
		// The main query runs first, so nothing is written or locked before the condition's row is.
		last = Statement{`SELECT require(EXISTS(` + condition.SQL + ` FOR NO KEY UPDATE))`, condition.Args}
	}
	var (
		text strings.Builder
		args []any
	)
	opening := "WITH "
	for i, s := range statements {
		text.WriteString(opening + "s" + strconv.Itoa(i) + " AS (")
		text.WriteString(s.SQL)
		text.WriteString(")")
		opening, args = ", ", append(args, s.Args...)
	}
	text.WriteString(" " + last.SQL)
	return Statement{text.String(), append(args, last.Args...)}
}
