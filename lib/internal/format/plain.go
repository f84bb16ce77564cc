package format

import (
	"slices"
	"strings"

	"github.com/cep/cep/lib/event"
)

// addPlainRows is the fast way through a table: one pass over the bytes of
// rows that are ASCII, have no quotes and are as wide as the header. It stops
// at any other row, and at any error, and leaves those to the general way.
func (d *Decoder) addPlainRows() {
	s, r, t := &d.scanner, &d.records, d.state.Table
	l := r.last
	if t == nil || l == nil || l.typed || s.quotes || !s.ascii || d.state.Skipping || len(s.text) > MaxRecord {
		return
	}
	// With a line break at its end, the text needs no other check of where it ends.
	text := s.text[s.searched:]
	if text = s.text[:s.searched+strings.LastIndexByte(text, '\n')+1]; len(text) == s.searched {
		return
	}
	width := len(t.Names)
	room := max(0, batchValues-len(r.values)-len(d.events)+width) / (width + 1)
	r.cells = slices.Grow(r.cells[:0], width)[:width]
	d.events = slices.Grow(d.events, room)
	events, values := d.events[len(d.events):][:room], r.grow(room*width)
	at, rows, seq := 0, 0, d.state.Base+d.state.Line
	for ; at < len(text) && rows < room; rows++ {
		// Filling an event in place is much faster than copying one in.
		e := &events[rows]
		e.Seq, e.Shape, e.Values = seq+uint64(rows)+1, l.shape, values[:width:width]
		size := r.plainRow(text[at:], t, e.Values)
		if size == 0 || r.stamp(l, e) != nil {
			break
		}
		at, values = at+size, values[width:]
	}
	d.events, r.values = d.events[:len(d.events)+rows], r.values[:len(r.values)-len(values)]
	if rows > 0 {
		s.take(at, rows)
		d.state.Seq = seq + uint64(rows)
	}
}

// plainRow fills in the values of the row that text starts with, and returns its length, or 0 if it is not plain.
func (r *records) plainRow(text string, t *table, values []event.Value) int {
	const safeDigits = 18
	at, separator, filled := 0, t.Separator, false
	for i := range values {
		start, n := at, int64(0)
		c := text[at]
		for ; isDigit(c); c = text[at] {
			n, at = n*10+int64(c-'0'), at+1
		}
		if length := at - start; (c == separator || c == '\n') && length > 0 && length <= safeDigits && (text[start] != '0' || length == 1) {
			values[i], filled = event.Int(n), true
		} else {
			for ; c != separator && c != '\n'; c = text[at] {
				at++
			}
			cell := text[start:at]
			var err error
			if cell != "" && cell[0] > '9' && cell[len(cell)-1] > ' ' && cell[0]|0x20 != 't' && cell[0]|0x20 != 'f' {
				values[i] = event.Text(cell)
			} else {
				cell = trim(cell)
				r.cells[i] = cell
				if values[i], err = r.cell(cell, i, guessed); err != nil {
					return 0
				}
			}
			filled = filled || cell != ""
		}
		if at++; (c == '\n') != (i == len(values)-1) {
			return 0
		}
	}
	if !filled || t.Header != "" && text[0] == t.Header[0] && strings.HasPrefix(text, t.Header) {
		return 0
	}
	return at
}
