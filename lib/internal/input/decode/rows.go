package decode

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/cep/cep/lib/event"
)

// addRows decodes a table's rows until the batch has that size, and finds each row's end while it reads the cells.
// It stops before a row that is no event or whose text must be rewritten, and leaves that row to step.
// Unless steps is nil, it adds one for each event. An error is an *Unreadable, as step gives.
func (d *Decoder) addRows(size int, steps *[]step) error {
	s, r, state, l := &d.scanner, &d.records, &d.state, d.records.last
	if state.Format != CSV || l == nil || state.Skipping || s.searched > 0 || len(s.text) > MaxRecord || isDigit(state.Table.Separator) {
		return nil
	}
	width := len(l.kinds)
	r.cells, r.waiting = slices.Grow(r.cells[:0], width)[:width], slices.Grow(r.waiting[:0], width)[:width]
	for d.size < size {
		values := r.grow(width)
		length, waiting := r.cutRow(s.text, l.kinds, values)
		row := strings.TrimSuffix(s.text[:length], "\r")
		if isBlank(row) || row[0] == 0 || waiting == width && filledWidth(r.cells) == 0 ||
			row == state.Table.Header || !s.ascii && repair(row) != row {
			r.values = r.values[:len(r.values)-width]
			return nil
		}
		s.take(length+1, 1)
		state.Seq = state.Base + state.Line
		for _, i := range r.waiting[:waiting] {
			var err error
			if values[i], err = r.cell(r.cells[i], i, l.kinds[i]); err != nil {
				return d.unreadable(row, state.Line, inField(l.shape.Names[i], err))
			}
		}
		count := len(d.events)
		d.events = slices.Grow(d.events, 1)[:count+1]
		e := &d.events[count]
		e.Seq, e.Time, e.Shape, e.Values = state.Seq, 0, l.shape, values
		if err := r.stamp(l, e); err != nil {
			d.events = d.events[:count]
			return d.unreadable(row, state.Line, err)
		}
		if d.size += 1 + width; !r.projecting && r.options.Fields != nil {
			r.noteFields(e)
		}
		if steps != nil {
			*steps = append(*steps, d.here())
		}
	}
	return nil
}

// cutRow cuts the line that text starts with into a cell for each of values, and returns its length, or 0 if it cannot.
// Evident numbers and words go into values. The other cells may teach a column its mark, so they wait until the line has
// proved to be a row: r.waiting starts with their indexes, and r.cells has their text, as it has that of floats.
func (r *records) cutRow(text string, kinds []kind, values []event.Value) (length, waiting int) {
	t, at := r.state.Table, 0
	for i := range values {
		if at+8 > len(text) {
			return 0, 0
		}
		stop := t.Separator
		if i == len(values)-1 {
			stop = '\n'
		}
		first := word(text[at:]) ^ 0x3030303030303030
		if byte(first) <= 9 && kinds[i] == guessed {
			// Up to eight digits are read at once, which spares a jump for each that the data would mispredict.
			span := bits.TrailingZeros64((first+0x7676767676767676|first)&0x8080808080808080) &^ 7
			end, n := at+span/8, eightDigits(first<<(-span&63))
			for ; end < len(text) && isDigit(text[end]); end++ {
				n = n*10 + uint64(text[end]-'0')
			}
			if end < len(text) && text[end] == stop && end-at <= 18 && (byte(first) != 0 || span == 8) {
				values[i], at = event.Int(int64(n)), end+1
				continue
			}
			if size := leadingNumber(&values[i], text[at:], t.decimalMark(i)); size > 0 && at+size < len(text) && text[at+size] == stop {
				r.cells[i], at = text[at:at+size], at+size+1
				continue
			}
		}
		var cell string
		if text[at] == '"' {
			end := indexEither(text, at+1, '"', '\n')
			if end+2 >= len(text) || text[end] != '"' {
				return 0, 0
			}
			if cell, at = text[at+1:end], end+1; stop == '\n' && text[at] == '\r' {
				at++
			}
		} else {
			end := indexEither(text, at, t.Separator, '\n')
			if cell, at = text[at:end], end; cell != "" && (cell[0] <= ' ' || cell[len(cell)-1] <= ' ') {
				if cell = trim(cell); strings.HasPrefix(cell, `"`) {
					return 0, 0
				}
			}
		}
		if at == len(text) || text[at] != stop {
			return 0, 0
		} else if at++; kinds[i] == guessed && isWord(cell) {
			values[i] = event.Text(cell)
		} else {
			r.cells[i], r.waiting[waiting] = cell, i
			waiting++
		}
	}
	return at - 1, waiting
}

// isWord reports, quickly, whether a cell is sure to be neither a number nor a boolean.
func isWord(cell string) bool {
	return cell != "" && cell[0] > '9' && cell[0] != minusSign[0] && (len(cell) > len("false") || cell[len(cell)-1]|0x20 != 'e')
}

// eightDigits returns the number whose digits are the bytes of w, the first lowest. It sums pairs, then fours, then all.
func eightDigits(w uint64) uint64 {
	w = w * (1 + 10<<8) >> 8 & 0x00ff00ff00ff00ff
	w = w * (1 + 100<<16) >> 16 & 0x0000ffff0000ffff
	return w * (1 + 10000<<32) >> 32
}
