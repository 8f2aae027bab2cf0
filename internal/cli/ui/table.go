package ui

import (
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/cast-runtime/cast/internal/termtext"
)

// Table prints rows in columns, under the headings that header separates by spaces, if any. On a terminal
// the last column is cut to fit.
func (c *Console) Table(header string, rows [][]any) {
	var cells [][]Styled
	if header != "" {
		cells = append(cells, nil)
		for heading := range strings.FieldsSeq(header) {
			cells[0] = append(cells[0], Dim(heading))
		}
	}
	for _, row := range rows {
		line := make([]Styled, len(row))
		for i, value := range row {
			line[i] = styled(value)
			line[i].text = termtext.Line(line[i].text)
		}
		cells = append(cells, line)
	}
	widths := map[int]int{}
	for _, row := range cells {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell.text))
		}
	}
	screen := c.screenWidth()
	for _, row := range cells {
		var line strings.Builder
		used := 0
		for i, cell := range row {
			if i == len(row)-1 && screen > 0 && header != "" {
				cell.text = Shorten(cell.text, max(screen-used, 30))
			}
			line.WriteString(cell.render(c.colorOut) + strings.Repeat(" ", widths[i]+2-ansi.StringWidth(cell.text)))
			used += widths[i] + 2
		}
		c.write(strings.TrimRight(line.String(), " ") + "\n")
	}
}

func (c *Console) screenWidth() (columns int) {
	if file, ok := c.Out.(*os.File); ok {
		columns, _, _ = term.GetSize(int(file.Fd()))
	}
	return columns
}

// Shorten makes text one line, of at most so many columns.
func Shorten(text string, columns int) string {
	return ansi.Truncate(termtext.Line(text), columns, "…")
}
