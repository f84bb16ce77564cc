package chunk

import (
	"slices"

	"github.com/cep/cep/lib/event"
)

// Builder makes chunks, each in the memory of the one before. The zero Builder is ready for Reset.
type Builder struct {
	chunk  Chunk
	wanted Wanted
	text   []byte // what follows chunk.Text
	groups map[*event.Shape]int32
	room   []int // for each group, the length of its wanted columns until Finish
	last   int32 // the group of the last row
	cells  int
}

// keptCells bounds the memory that a builder reuses, whatever shapes have passed through it.
const keptCells = 1 << 17

// Of returns a chunk of events.
func Of(events []event.Event) *Chunk {
	var b Builder
	b.Reset("", nil)
	b.Add(events)
	return b.Finish()
}

// Reset starts a chunk whose text begins with block, and ends the life of the chunk before.
func (b *Builder) Reset(block string, wanted Wanted) {
	if b.cells > keptCells {
		*b = Builder{}
	}
	c := &b.chunk
	*c = Chunk{Seqs: c.Seqs[:0], Times: c.Times[:0], Places: c.Places[:0], Groups: c.Groups[:0], Text: block}
	b.wanted, b.text, b.room = wanted, b.text[:0], b.room[:0]
	clear(b.groups)
}

// Len returns the number of rows so far.
func (b *Builder) Len() int { return b.chunk.Len() }

// TextSize returns the bytes of text so far.
func (b *Builder) TextSize() int { return len(b.chunk.Text) + len(b.text) }

// Add copies events into the chunk.
func (b *Builder) Add(events []event.Event) {
	for len(events) > 0 {
		n := 1
		for n < len(events) && events[n].Shape == events[0].Shape {
			n++
		}
		columns, index := b.rows(events[:n])
		for j := range columns {
			if column := &columns[j]; len(column.Kinds) > 0 {
				b.fill(column.Kinds[index:], column.Bits[index:], events[:n], j)
			}
		}
		events = events[n:]
	}
}

// rows is Row for several events of one shape, and returns the index of the first.
func (b *Builder) rows(events []event.Event) (columns []Column, index int) {
	_, index = b.Row(events[0].Seq, events[0].Time, events[0].Shape)
	c, g, rest := &b.chunk, &b.chunk.Groups[b.last], events[1:]
	for index+len(events) > b.room[b.last] {
		b.widen(g)
	}
	row, group := c.Len(), b.last
	seqs, times, places, rows := extend(&c.Seqs, len(rest)), extend(&c.Times, len(rest)), extend(&c.Places, len(rest)), extend(&g.Rows, len(rest))
	for i := range rest {
		seqs[i], times[i], places[i], rows[i] = rest[i].Seq, rest[i].Time, Place{group, int32(index + 1 + i)}, int32(row+i)
	}
	return g.Columns, index
}

// extend lengthens a list by n, and returns the new part.
func extend[T any](list *[]T, n int) []T {
	*list = slices.Grow(*list, n)[:len(*list)+n]
	return (*list)[len(*list)-n:][:n]
}

// fill copies one field of events into part of a column.
func (b *Builder) fill(kinds []event.Kind, bits []uint64, events []event.Event, field int) {
	kinds, bits, texts := kinds[:len(events)], bits[:len(events)], false
	for i := range events { // with no call in it, this loop keeps its state in registers
		v := &events[i].Values[field]
		kinds[i], bits[i], texts = v.Kind(), uint64(v.Int()), texts || HasText(v.Kind())
	}
	text, start := b.text, len(b.chunk.Text)
	for i := 0; texts && i < len(events); i++ {
		if HasText(kinds[i]) {
			value := events[i].Values[field].Text()
			bits[i], text = Span(start+len(text), len(value)), append(text, value...)
		}
	}
	b.text = text
}

// Set copies a value into a column that Row returned.
func (b *Builder) Set(column *Column, index int, v *event.Value) {
	bits := uint64(v.Int())
	if HasText(v.Kind()) {
		bits, b.text = Span(b.TextSize(), len(v.Text())), append(b.text, v.Text()...)
	}
	column.Kinds[index], column.Bits[index] = v.Kind(), bits
}

// Row adds an event. The caller must set its value at index in each of the columns that is not empty.
func (b *Builder) Row(seq uint64, time int64, shape *event.Shape) (columns []Column, index int) {
	c := &b.chunk
	if len(c.Groups) == 0 || c.Groups[b.last].Shape != shape {
		b.last = b.group(shape)
	}
	g := &c.Groups[b.last]
	if index = len(g.Rows); index == b.room[b.last] {
		b.widen(g)
	}
	g.Rows = append(g.Rows, int32(len(c.Seqs)))
	c.Seqs, c.Times, c.Places = append(c.Seqs, seq), append(c.Times, time), append(c.Places, Place{b.last, int32(index)})
	return g.Columns, index
}

// Undo takes the last row back.
func (b *Builder) Undo() {
	c, n := &b.chunk, b.Len()-1
	g := &c.Groups[c.Places[n].Group]
	if g.Rows = g.Rows[:len(g.Rows)-1]; len(g.Rows) == 0 {
		delete(b.groups, g.Shape)
		c.Groups, b.room, b.last = c.Groups[:b.last], b.room[:b.last], 0
	}
	c.Seqs, c.Times, c.Places = c.Seqs[:n], c.Times[:n], c.Places[:n]
}

func (b *Builder) group(shape *event.Shape) int32 {
	if id, known := b.groups[shape]; known {
		return id
	} else if b.groups == nil {
		b.groups = map[*event.Shape]int32{}
	}
	c, id := &b.chunk, len(b.chunk.Groups)
	c.Groups, b.room, b.groups[shape] = slices.Grow(c.Groups, 1)[:id+1], append(b.room, 1), int32(id)
	g := &c.Groups[id]
	g.Shape, g.Rows, g.Columns = shape, g.Rows[:0], slices.Grow(g.Columns[:0], len(shape.Names))[:len(shape.Names)]
	var wanted []bool
	if b.wanted != nil {
		wanted = b.wanted(shape)
	}
	for i := range g.Columns {
		if b.resize(&g.Columns[i], 0); wanted == nil || wanted[i] {
			b.resize(&g.Columns[i], 1)
		}
	}
	return int32(id)
}

func (b *Builder) widen(g *Group) {
	b.room[b.last] *= 2
	b.resizeAll(g, b.room[b.last])
}

func (b *Builder) resizeAll(g *Group, n int) {
	for i := range g.Columns {
		if len(g.Columns[i].Kinds) > 0 {
			b.resize(&g.Columns[i], n)
		}
	}
}

func (b *Builder) resize(c *Column, n int) {
	if n > cap(c.Kinds) {
		b.cells += n - cap(c.Kinds)
		c.Kinds, c.Bits = append(make([]event.Kind, 0, n), c.Kinds...), append(make([]uint64, 0, n), c.Bits...)
	}
	c.Kinds, c.Bits = c.Kinds[:n], c.Bits[:n]
}

// Finish returns the chunk, which is good until the next Reset.
func (b *Builder) Finish() *Chunk {
	c := &b.chunk
	for i := range c.Groups {
		b.resizeAll(&c.Groups[i], len(c.Groups[i].Rows))
	}
	if len(b.text) > 0 {
		c.Text, b.text = c.Text+string(b.text), b.text[:0]
	}
	return c
}
