package format

import (
	"math/bits"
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
	size, unsure := splitPlain(text, t.Separator, values)
	if size == 0 || t.Header != "" && text[0] == t.Header[0] && strings.HasPrefix(text, t.Header) {
		return 0
	} else if unsure == 0 {
		return size
	}
	empty := 0
	for i := range values {
		if values[i].Kind() != event.KindText || isWord(values[i].Text()) {
			continue
		}
		var err error
		if r.cells[i] = trim(values[i].Text()); r.cells[i] == "" {
			empty++
		}
		if values[i], err = r.cell(r.cells[i], i, guessed); err != nil {
			return 0
		}
	}
	if empty == len(values) {
		return 0
	}
	return size
}

// isWord reports, quickly, whether a cell is sure to be text as it stands.
func isWord(cell string) bool {
	return cell != "" && cell[0] > '9' && cell[len(cell)-1] > ' ' && cell[0]|0x20 != 't' && cell[0]|0x20 != 'f'
}

// splitPlain gives each cell of a row as an integer or as text, and counts the
// texts that may be something else. It calls nothing, and so keeps its state in registers.
func splitPlain(text string, separator byte, values []event.Value) (size, unsure int) {
	const safeDigits = 18
	var end byte
	for i := range values {
		start, n := size, uint64(0)
		if end == '\n' {
			return 0, 0
		}
		// Eight digits at a time, which spares a jump for each that the data would mispredict.
		for digits := 8; digits == 8; size += digits {
			if size+8 > len(text) {
				return 0, 0
			}
			next := word(text[size:size+8]) ^ 0x3030303030303030
			if byte(next) > 9 {
				break
			}
			digits = bits.TrailingZeros64((next+0x7676767676767676)&0x8080808080808080) / 8
			n = n*powersOfTen[digits] + eightDigits(next<<((64-8*digits)&63))
		}
		end = text[size]
		if length := size - start; (end == separator || end == '\n') && uint(length-1) < safeDigits && (text[start] != '0' || length == 1) {
			values[i] = event.Int(int64(n))
		} else {
			for ; end != separator && end != '\n'; end = text[size] {
				size++
			}
			if values[i] = event.Text(text[start:size]); !isWord(text[start:size]) {
				unsure++
			}
		}
		size++
	}
	if end != '\n' {
		return 0, 0
	}
	return size, unsure
}

var powersOfTen = [9]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

// eightDigits returns the number whose digits are the bytes of w, the first lowest. It sums pairs, then fours, then all.
func eightDigits(w uint64) uint64 {
	w = w * (1 + 10<<8) >> 8 & 0x00ff00ff00ff00ff
	w = w * (1 + 100<<16) >> 16 & 0x0000ffff0000ffff
	return w * (1 + 10000<<32) >> 32
}
