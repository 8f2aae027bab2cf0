package tools

import (
	"bytes"
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// maxBase bounds the address that links start from, since each link costs its length.
const maxBase = 2048

// readable turns a page into text, with Markdown's marks for headings, lists, links and code. It reads tokens
// and builds no tree, so no nesting can make it slow.
func readable(page string, base *url.URL) string {
	var w textWriter
	w.setBase(base)
	tokens := html.NewTokenizer(strings.NewReader(page))
	// Every link grows by the base URL, so the text is bounded apart from the page.
	for tokens.Next() != html.ErrorToken && len(w.out) < 2*maxBody {
		token := tokens.Token()
		if token.Type == html.SelfClosingTagToken {
			tokens.NextIsNotRawText() // as XHTML's <script/> and SVG's <title/> have no end tag
		}
		switch {
		case w.hiddenDepth > 0:
			w.skip(token)
		case token.Type == html.TextToken:
			w.text(token.Data)
		case token.Type == html.EndTagToken:
			w.end(token.DataAtom)
		case token.Type == html.SelfClosingTagToken:
			w.start(token)
			w.hiddenDepth = 0
		case token.Type == html.StartTagToken:
			w.start(token)
		}
	}
	return string(bytes.TrimSpace(w.out))
}

type textWriter struct {
	// base is nil if links stay as they are written. rebased says that the page has named its own.
	base    *url.URL
	rebased bool
	out     []byte
	// breaks, space and marks wait for the next word, so that an empty element leaves no trace.
	breaks int
	space  bool
	marks  string
	// link is the address of the open link.
	link      string
	verbatim  bool
	listDepth int
	// hiddenDepth counts the open elements of the kind hiddenBy, whose content is left out.
	hiddenBy    atom.Atom
	hiddenDepth int
}

func (w *textWriter) setBase(base *url.URL) {
	if w.base = base; len(base.String()) > maxBase {
		w.base = nil
	}
}

func (w *textWriter) resolve(href string) (*url.URL, error) {
	if w.base == nil {
		return url.Parse(href)
	}
	return w.base.Parse(href)
}

func (w *textWriter) skip(token html.Token) {
	switch {
	case token.DataAtom != w.hiddenBy:
	case token.Type == html.StartTagToken:
		w.hiddenDepth++
	case token.Type == html.EndTagToken:
		w.hiddenDepth--
	}
}

func (w *textWriter) start(token html.Token) {
	w.separate(token.DataAtom)
	switch token.DataAtom {
	case atom.Script, atom.Style, atom.Noscript, atom.Template, atom.Svg, atom.Iframe:
		w.hiddenBy, w.hiddenDepth = token.DataAtom, 1
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		w.mark(strings.Repeat("#", int(token.Data[1]-'0')) + " ")
	case atom.Ul, atom.Ol:
		w.listDepth++
	case atom.Li:
		w.mark(strings.Repeat("  ", min(max(w.listDepth-1, 0), 8)) + "- ")
	case atom.Td, atom.Th:
		w.marks = ""
		w.space = true
		w.word("|")
		w.space = true
	case atom.Pre:
		w.word("```")
		w.breaks, w.verbatim = 1, true
	case atom.Sup:
		w.word("^") // or 10<sup>3</sup> would read as 103
	case atom.Img:
		w.text(" " + attribute(token, "alt") + " ")
	case atom.Base:
		href := attribute(token, "href")
		if href == "" || w.rebased { // only the first counts, as in a browser
			break
		}
		w.rebased = true
		if base, err := w.resolve(href); err == nil {
			w.setBase(base)
		}
	case atom.A:
		w.end(atom.A)
		href := attribute(token, "href")
		if href == "" || href[0] == '#' || w.verbatim {
			break
		}
		if to, err := w.resolve(href); err == nil && to.Scheme != "javascript" && to.Scheme != "data" {
			w.link, w.marks = to.String(), w.marks+"["
		}
	}
}

func (w *textWriter) end(tag atom.Atom) {
	switch tag {
	case atom.Ul, atom.Ol:
		w.listDepth = max(w.listDepth-1, 0)
	case atom.Li, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		w.mark("")
	case atom.Pre:
		w.out = append(bytes.TrimRight(w.out, "\n"), "\n```"...)
		w.verbatim = false
	case atom.A:
		var empty bool
		if w.marks, empty = strings.CutSuffix(w.marks, "["); w.link != "" && !empty {
			w.out = append(w.out, "]("+w.link+")"...)
		}
		w.link = ""
	}
	w.separate(tag)
}

// mark sets what the next line starts with, and keeps the bracket of a link that has no text yet.
func (w *textWriter) mark(mark string) {
	if strings.HasSuffix(w.marks, "[") {
		mark += "["
	}
	w.marks = mark
}

func (w *textWriter) separate(tag atom.Atom) {
	switch tag {
	case atom.P, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Title, atom.Table, atom.Pre,
		atom.Blockquote, atom.Hr, atom.Article, atom.Section, atom.Main, atom.Header, atom.Footer, atom.Nav, atom.Aside:
		w.breaks = 2
	case atom.Br, atom.Div, atom.Ul, atom.Ol, atom.Li, atom.Tr, atom.Dt, atom.Dd, atom.Caption, atom.Figcaption,
		atom.Summary, atom.Option, atom.Address, atom.Form:
		w.breaks = max(w.breaks, 1)
	case atom.Button, atom.Label:
		w.space = true
	}
}

func (w *textWriter) text(text string) {
	if w.verbatim {
		w.word(text)
		return
	}
	for text != "" {
		end := strings.IndexFunc(text, unicode.IsSpace)
		if end < 0 {
			w.word(text)
			return
		}
		if end > 0 {
			w.word(text[:end])
		}
		w.space, text = true, strings.TrimLeftFunc(text[end:], unicode.IsSpace)
	}
}

func (w *textWriter) word(word string) {
	if w.breaks > 0 {
		w.out = append(w.out, "\n\n"[:w.breaks]...)
	} else if w.space {
		w.out = append(w.out, ' ')
	}
	w.out = append(append(w.out, w.marks...), word...)
	w.breaks, w.space, w.marks = 0, false, ""
}

func attribute(token html.Token, name string) string {
	for _, a := range token.Attr {
		if a.Key == name {
			return strings.TrimSpace(a.Val)
		}
	}
	return ""
}
