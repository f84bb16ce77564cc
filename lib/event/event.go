// Package event defines what flows through a cep pipeline: values, events,
// batches and marks. It has no clock and no I/O; package wire puts these on a
// stream.
//
// Times are int64 nanoseconds since 1970, UTC.
package event

import "cmp"

// Event is one record of a stream.
type Event struct {
	Seq    uint64 // its place in the stream, from 1; filtering and resuming keep it
	Time   int64  // never less than that of the event before
	Shape  *Shape
	Values []Value // one for each of Shape.Names
}

// Shape names the fields of an event. Events with the same fields share one
// Shape, which lets readers look names up once. It must not change once used.
type Shape struct {
	Source string // the file or sender, which rules see as _source
	Names  []string
}

// Point returns the event's place in the order of its stream.
func (e *Event) Point() Point { return Point{Time: e.Time, Seq: e.Seq} }

// Get returns the field of that exact name, or NULL.
func (e *Event) Get(name string) Value {
	for i, have := range e.Shape.Names {
		if have == name {
			return e.Values[i]
		}
	}
	return Value{}
}

// Point is a place in the order of a stream. A point with Seq 0 lies before
// every event of its Time, which is where deadlines fall.
type Point struct {
	Time int64  `json:"time"`
	Seq  uint64 `json:"seq"`
}

// Compare orders points by time, then by sequence number.
func (p Point) Compare(q Point) int {
	if p.Time != q.Time {
		return cmp.Compare(p.Time, q.Time)
	}
	return cmp.Compare(p.Seq, q.Seq)
}

// Before reports whether p lies before q.
func (p Point) Before(q Point) bool {
	return p.Time < q.Time || p.Time == q.Time && p.Seq < q.Seq
}

// Mark is a source's promise that every event up to Seq has been sent, and
// that no later one has a time before Time. It lets deadlines pass when no
// event comes.
type Mark struct {
	Time int64  `json:"time"`
	Seq  uint64 `json:"seq"`

	// Position is opaque to all but the source. Given back to it, the source
	// goes on with the event after Seq. It is empty if the source cannot.
	Position []byte `json:"position,omitempty"`
}

// Point returns the place up to which the mark says that the stream is whole.
func (m Mark) Point() Point { return Point{Time: m.Time, Seq: m.Seq} }

// Batch is a run of events in order, and perhaps a mark that follows them.
type Batch struct {
	Events []Event
	Mark   *Mark
}
