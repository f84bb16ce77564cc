package protocol

import (
	"cmp"
	"fmt"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/pack"
	"github.com/cep/cep/lib/internal/stream/frame"
)

// A row is [seq, time, rule, partition, opens, holds, values…], with seq and
// time as differences from the row before in the frame. Rows of one event for
// several rules follow each other in one frame, and leave out each field that
// an earlier one of them has.
const rowHead = 6

// Layout gives, for each rule and each slot that it sends, a number that the
// slots of one field share across rules, or -1 for a derived slot.
type Layout [][]int

// LayoutOf returns the layout of the rules' rows.
func LayoutOf(rules *rule.Set) (layout Layout) {
	for _, plan := range rules.Plans {
		layout = append(layout, plan.Shared)
	}
	return layout
}

// fields tracks which fields the rows of the current event have carried. Most
// events have one row, so the tracking starts only with the second.
type fields struct {
	layout Layout
	first  int      // the rule of the event's first row, or -1 once it has a second
	event  uint64   // counts the events that have had a second row
	stamps []uint64 // by field: the event that last carried it
}

func newFields(layout Layout) fields {
	n := 0
	for _, slots := range layout {
		for _, field := range slots {
			n = max(n, field+1)
		}
	}
	return fields{layout: layout, stamps: make([]uint64, n), first: -1}
}

// repeat precedes each of an event's later rows. For the second it returns the fields of the first.
func (f *fields) repeat() (slots []int) {
	if f.first < 0 {
		return nil
	}
	slots, f.first = f.layout[f.first], -1
	f.event++
	for _, field := range slots {
		f.carried(field)
	}
	return slots
}

// carried reports whether an earlier row of the current event has carried a field, and notes that this row does.
func (f *fields) carried(field int) bool {
	if field < 0 {
		return false
	}
	before := f.stamps[field] == f.event
	f.stamps[field] = f.event
	return before
}

// RowWriter builds the rows frames of one lane.
type RowWriter struct {
	fields
	rows     []byte
	count    int
	previous event.Point
	fresh    []byte
}

// NewRowWriter returns a writer with no open frame.
func NewRowWriter(layout Layout) *RowWriter { return &RowWriter{fields: newFields(layout)} }

// Add appends a use to the open frame, given its values as msgpack. It
// reports whether the row before is of the same event, and only then reads Row.Values.
func (w *RowWriter) Add(u *match.Use, values []byte, opens bool) (repeat bool) {
	row, width := &u.Row, len(w.layout[u.Rule])
	if repeat = row.Seq == w.previous.Seq; repeat {
		values, width = w.freshValues(u)
	} else {
		w.first = u.Rule
	}
	var opener int64
	if opens {
		opener = 1
	}
	b := pack.AppendRow(w.rows, width,
		int64(row.Seq-w.previous.Seq), row.Time-w.previous.Time, int64(u.Rule), int64(u.Partition), opener, int64(row.Satisfies))
	w.rows = append(b, values...)
	w.previous = row.Point()
	w.count++
	return repeat
}

func (w *RowWriter) freshValues(u *match.Use) (values []byte, width int) {
	w.repeat()
	w.fresh = w.fresh[:0]
	for slot, field := range w.layout[u.Rule] {
		if !w.carried(field) {
			w.fresh = event.Append(w.fresh, u.Row.Values[slot])
			width++
		}
	}
	return w.fresh, width
}

// Size returns the bytes of the open frame.
func (w *RowWriter) Size() int { return len(w.rows) }

// Cut appends the open frame to b, if it has rows. Call it only between events.
func (w *RowWriter) Cut(b []byte) []byte {
	if w.count > 0 {
		b = frame.AppendRows(b, RowsFrame, w.count, w.rows)
		w.rows, w.count, w.previous = w.rows[:0], 0, event.Point{}
	}
	return b
}

// RowReader reads the rows frames of one lane.
type RowReader struct {
	Use    match.Use // the row that Next read, without Closes
	Repeat bool      // the row before it is of the same event

	fields
	cursor pack.Cursor
	count  int
	slots  []event.Value
	shared []event.Value // by field
}

// NewRowReader returns a reader with no open frame.
func NewRowReader(layout Layout) *RowReader {
	r := &RowReader{fields: newFields(layout)}
	r.shared = make([]event.Value, len(r.stamps))
	for _, slots := range layout {
		if len(slots) > len(r.slots) {
			r.slots = make([]event.Value, len(slots))
		}
	}
	return r
}

// Open starts on the body of a rows frame.
func (r *RowReader) Open(body string) {
	r.cursor = pack.Cursor{Rest: body}
	r.count = r.cursor.Array()
	r.Use.Row.Seq, r.Use.Row.Time = 0, 0
}

// Next reads a row. When it returns false, check Err.
func (r *RowReader) Next() bool {
	if r.count == 0 {
		return false
	}
	r.count--
	c, u := &r.cursor, &r.Use
	var head [rowHead]int64
	width := c.Row(head[:])
	step, rule := uint64(head[0]), uint64(head[2])
	u.Row.Seq += step
	u.Row.Time += head[1]
	u.Rule, u.Partition, u.Opens, u.Row.Satisfies = int(rule), uint32(head[3]), head[4] != 0, uint64(head[5])
	if c.Err != nil || rule >= uint64(len(r.layout)) {
		c.Fail(fmt.Errorf("a row is for rule %d, of %d", rule, len(r.layout)))
		return false
	}
	slots := r.layout[rule]
	u.Row.Values = r.slots[:len(slots)]
	read := len(slots)
	var err error
	if r.Repeat = step == 0; r.Repeat {
		read, err = r.decodeFresh(slots)
	} else {
		r.first = u.Rule
		c.Rest, err = event.Decode(u.Row.Values, c.Rest)
	}
	if err == nil && read == width {
		return true
	}
	c.Fail(cmp.Or(err, fmt.Errorf("the row of event %d has %d values, and its rule needs %d", u.Row.Seq, width, read)))
	return false
}

func (r *RowReader) decodeFresh(slots []int) (read int, err error) {
	for slot, field := range r.repeat() {
		if field >= 0 {
			r.shared[field] = r.slots[slot]
		}
	}
	for slot, field := range slots {
		if r.carried(field) {
			r.slots[slot] = r.shared[field]
			continue
		}
		if r.cursor.Rest, err = event.Decode(r.slots[slot:slot+1], r.cursor.Rest); err != nil {
			return read, err
		}
		if read++; field >= 0 {
			r.shared[field] = r.slots[slot]
		}
	}
	return read, nil
}

// Err returns what was wrong with the frame, once Next has returned false.
func (r *RowReader) Err() error { return r.cursor.Finish() }
