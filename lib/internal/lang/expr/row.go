package expr

import (
	"unsafe"

	"github.com/cep/cep/lib/event"
)

// Row is an event as one rule sees it.
type Row struct {
	Seq  uint64
	Time int64

	// Satisfies has a bit for each step or variable whose conditions on this row
	// alone are met, and the bit Until.
	Satisfies uint64

	// Values are the rule's slots: the fields, LETs and PREVs that it reads.
	Values []event.Value
}

// Each name of a step, or pattern variable, has a label from 0 to MaxNames-1.
// A set of them has the bit 1<<label for each.
const (
	MaxNames = 63
	NoLabel  = -1

	Any   uint64 = 1<<MaxNames - 1 // every name
	Until uint64 = 1 << MaxNames   // in Row.Satisfies
)

// Point returns the row's place in the order of its stream.
func (r *Row) Point() event.Point { return event.Point{Time: r.Time, Seq: r.Seq} }

// Clone returns a copy that shares no memory with r, nor keeps a frame alive.
func (r *Row) Clone() *Row {
	clone := new(Row)
	r.CloneTo(clone)
	return clone
}

// CloneTo is Clone into a Row that the caller has room for.
func (r *Row) CloneTo(clone *Row) {
	*clone = Row{Seq: r.Seq, Time: r.Time, Satisfies: r.Satisfies, Values: make([]event.Value, len(r.Values))}
	KeepAll(clone.Values, r.Values)
}

// Keep stores a clone of v in place, which holds an earlier clone or NULL. It returns the bytes gained.
func Keep(place *event.Value, v event.Value) (gained int64) {
	if *place != v {
		gained, *place = int64(len(v.Text())-len(place.Text())), v.Clone()
	}
	return gained
}

// KeepAll is Keep for each of values.
func KeepAll(places, values []event.Value) (gained int64) {
	places = places[:len(values)]
	for i := range values {
		if place, v := &places[i], &values[i]; len(place.Text())+len(v.Text()) == 0 {
			*place = *v
		} else if *place != *v {
			gained += Keep(place, *v)
		}
	}
	return gained
}

// Size estimates the bytes that a clone holds.
func (r *Row) Size() int64 { return int64(unsafe.Sizeof(*r)) + Size(r.Values) }

// Size estimates the bytes that clones of values hold.
func Size(values []event.Value) int64 {
	size := len(values) * int(unsafe.Sizeof(null))
	for i := range values {
		size += len(values[i].Text())
	}
	return int64(size)
}

// Taken is a row of a match, and the name that took it. The zero Taken is no row.
type Taken struct {
	Row   *Row
	Label int
}

// History is the rows that a run has taken, in order. Each method looks only
// at those whose label is in set, which is often Any.
type History interface {
	Count(set uint64) int

	// First and Last return the row n places from that end, or the zero Taken.
	First(set uint64, n int) Taken
	Last(set uint64, n int) Taken

	// Stretches appends the rows to list, oldest first. No stretch is empty.
	Stretches(list []Stretch, set uint64) []Stretch
}

// Partition finds rows by their place in the partition.
type Partition interface {
	// Near returns the row n places after row, which is in the match or on
	// offer; before it if n is negative. The label is NoLabel for a row that
	// the match has not taken. It returns the zero Taken past the end of the
	// partition, and may do so before the start of the match.
	Near(row *Row, n int) Taken
}

// List is a History in a slice. Pass a *List, which does not allocate.
type List []Taken

// Count implements History.
func (l *List) Count(set uint64) (count int) {
	if set == Any {
		return len(*l)
	}
	for _, t := range *l {
		count += int(set >> t.Label & 1)
	}
	return count
}

// First implements History.
func (l *List) First(set uint64, n int) Taken {
	for _, t := range *l {
		if n -= int(set >> t.Label & 1); n < 0 {
			return t
		}
	}
	return Taken{}
}

// Last implements History.
func (l *List) Last(set uint64, n int) Taken {
	for i := len(*l) - 1; i >= 0; i-- {
		if n -= int(set >> (*l)[i].Label & 1); n < 0 {
			return (*l)[i]
		}
	}
	return Taken{}
}

// Stretches implements History.
func (l *List) Stretches(list []Stretch, set uint64) []Stretch {
	for _, t := range *l {
		if set>>t.Label&1 != 0 {
			list = append(list, Single(t))
		}
	}
	return list
}
