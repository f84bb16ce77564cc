package decode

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
	d.events = slices.Grow(d.events, room)
	events, values := d.events[len(d.events):][:room], r.grow(room*width)
	for i := range events {
		e := &events[i] // filling it in place is much faster than copying one in
		e.Seq, e.Shape, e.Values = d.state.Base+d.state.Line+uint64(i)+1, l.shape, values[i*width:][:width:width]
	}
	rows, size := r.plainRows(text, t, l, events)
	d.events, r.values = d.events[:len(d.events)+rows], r.values[:len(r.values)-(room-rows)*width]
	if rows > 0 {
		s.take(size, rows)
		d.state.Seq = d.state.Base + d.state.Line
	}
}

// plainRows fills in the values and times of events, and returns how many rows and bytes were plain.
func (r *records) plainRows(text string, t *table, l *layout, events []event.Event) (rows, size int) {
	for ; rows < len(events); rows++ {
		e, rest := &events[rows], text[size:]
		length, unsure := splitPlain(rest, t.Separator, e.Values)
		if length == 0 || t.Header != "" && rest[0] == t.Header[0] && strings.HasPrefix(rest, t.Header) ||
			unsure && !r.convertPlain(e.Values) || r.stamp(l, e) != nil {
			break
		}
		size += length
	}
	return rows, size
}

// convertPlain reads the cells that splitPlain was unsure of, and reports whether they are good and the row is not empty.
func (r *records) convertPlain(values []event.Value) bool {
	r.cells = slices.Grow(r.cells[:0], len(values))[:len(values)]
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
			return false
		}
	}
	return empty < len(values)
}

// isWord reports, quickly, whether a cell is sure to be text as it stands.
func isWord(cell string) bool {
	return cell != "" && cell[0] > '9' && cell[len(cell)-1] > ' ' && cell[0]|0x20 != 't' && cell[0]|0x20 != 'f'
}

// splitPlain gives each cell of the first row as an integer or as text. It returns the
// row's length, or 0 if it has another width or is near the end of text, and whether some
// text may be something else. It calls nothing, and so keeps its state in registers.
func splitPlain(text string, separator byte, values []event.Value) (size int, unsure bool) {
	const safeDigits = 18
	for i := range values {
		if size+8 > len(text) {
			break
		}
		start, first, n := size, word(text[size:size+8])^0x3030303030303030, uint64(0)
		if byte(first)-1 < 9 {
			// Up to eight digits at once, which spares a jump for each that the data would mispredict.
			width := bits.TrailingZeros64((first+0x7676767676767676)&0x8080808080808080) &^ 7
			size, n = size+width/8, eightDigits(first<<(-width&63))
			for ; isDigit(text[size]) && size-start < safeDigits; size++ {
				n = n*10 + uint64(text[size]-'0')
			}
		} else if byte(first) == 0 {
			size++
		}
		c := text[size]
		if size > start && (c == separator || c == '\n') {
			values[i] = event.Int(int64(n))
		} else {
			for ; c != separator && c != '\n'; c = text[size] {
				size++
			}
			if values[i] = event.Text(text[start:size]); !isWord(text[start:size]) {
				unsure = true
			}
		}
		if size++; c == '\n' && i == len(values)-1 {
			return size, unsure
		} else if c == '\n' {
			break
		}
	}
	return 0, false
}

// eightDigits returns the number whose digits are the bytes of w, the first lowest. It sums pairs, then fours, then all.
func eightDigits(w uint64) uint64 {
	w = w * (1 + 10<<8) >> 8 & 0x00ff00ff00ff00ff
	w = w * (1 + 100<<16) >> 16 & 0x0000ffff0000ffff
	return w * (1 + 10000<<32) >> 32
}
