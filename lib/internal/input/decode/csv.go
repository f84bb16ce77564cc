package decode

import (
	"errors"
	"fmt"
	"strings"
)

var errOpenQuote = errors.New("a quote is never closed")

// table is how a CSV input is written. It does not change, for positions share it.
type table struct {
	Separator byte     `json:"separator"`
	Names     []string `json:"names"`
	Header    string   `json:"header,omitempty"` // the row that gave the names
	Marks     string   `json:"marks"`            // a mark for each column
}

func (t table) withMark(index int, m mark) *table {
	t.Marks = t.Marks[:index] + string(rune(m)) + t.Marks[index+1:]
	return &t
}

func (r *records) splitRow(row string) (l *layout, err error) {
	t := r.state.Table
	if r.cells, err = splitCells(r.cells, row, t.Separator); err != nil {
		return nil, err
	}
	filled := filledWidth(r.cells)
	switch width := len(t.Names); {
	case filled == 0 || row == t.Header: // files that were joined repeat their header
		return nil, nil
	case filled > width || len(r.cells) < width:
		return nil, fmt.Errorf("the row has %d %s, and the header %d", len(r.cells), plural(len(r.cells), "field"), width)
	default:
		r.cells = r.cells[:width]
	}
	if r.last == nil {
		r.layoutOf(t.Names)
	}
	return r.last, nil
}

func plural(n int, noun string) string {
	if n == 1 {
		return noun
	}
	return noun + "s"
}

// filledWidth counts cells up to the last that is not empty.
func filledWidth(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

// splitCells appends a row's cells, unquoted and without the spaces around them.
func splitCells(cells []string, row string, separator byte) ([]string, error) {
	for len(cells) < maxFields {
		if row != "" && row[0] == '"' {
			if end := indexEither(row, 1, '\n', '"'); end+1 < len(row) && row[end] == '"' && row[end+1] == separator {
				cells, row = append(cells, row[1:end]), row[end+2:] // nothing within the quotes needs a change
				continue
			}
		}
		end := 0
		for end < len(row) && row[end] != separator {
			end++
		}
		cell := row[:end]
		if end > 0 && (cell[0] <= '"' || cell[end-1] <= ' ') {
			if cell = trim(cell); strings.HasPrefix(cell, `"`) {
				var err error
				if cell, end, err = quotedCell(row, separator); err != nil {
					return cells, err
				}
			}
		}
		if cells = append(cells, cell); end == len(row) {
			return cells, nil
		}
		row = row[end+1:]
	}
	return cells, errWide
}

// quotedCell reads the quoted cell that row starts with, and returns where it ends.
func quotedCell(row string, separator byte) (cell string, end int, err error) {
	open := strings.IndexByte(row, '"')
	closing := closingQuote(row, open)
	if closing < 0 {
		return "", 0, errOpenQuote
	}
	if end = strings.IndexByte(row[closing:], separator); end < 0 {
		end = len(row) - closing
	}
	if end += closing; trim(row[closing+1:end]) == "" {
		if cell = row[open+1 : closing]; indexEither(cell, 0, '"', '\n') < len(cell) {
			cell = strings.ReplaceAll(strings.ReplaceAll(cell, `""`, `"`), "\r\n", "\n")
		}
		return cell, end, nil
	}
	if separator != '\t' {
		return "", 0, fmt.Errorf(`text follows the closing quote of %.40q; within quotes, write a quote as ""`, row[open:end])
	}
	// Most writers of TSV do not quote, so this one is the text's own.
	cell, _, _ = strings.Cut(row, "\t")
	return trim(cell), len(cell), nil
}

// closingQuote finds the end of the cell whose quote opens at text[open], or returns -1.
func closingQuote(text string, open int) int {
	for at := open + 1; ; at += 2 {
		next := strings.IndexByte(text[at:], '"')
		if next < 0 {
			return -1
		}
		if at += next; !strings.HasPrefix(text[at+1:], `"`) {
			return at
		}
	}
}

// rowEnd finds the line break that ends the row at the start of text, or
// returns -1. Only a quote at the start of a cell opens one.
func rowEnd(text string, separator byte) int {
	cellStart := true
	for at := 0; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\n':
			return at
		case c == '"' && cellStart:
			if at = closingQuote(text, at); at < 0 {
				return -1
			}
			cellStart = false
		default:
			cellStart = c == separator || cellStart && (c == ' ' || c == '\t')
		}
	}
	return -1
}

func trim(text string) string {
	for text != "" && (text[0] == ' ' || text[0] == '\t' || text[0] == '\r') {
		text = text[1:]
	}
	for n := len(text) - 1; n >= 0 && (text[n] == ' ' || text[n] == '\t' || text[n] == '\r'); n-- {
		text = text[:n]
	}
	return text
}
