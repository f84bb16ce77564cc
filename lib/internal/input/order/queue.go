// Package order puts the events of several inputs in one order of time. A
// Queue sorts one input within its allowed disorder and sets aside what does
// not fit; a Merge interleaves queues and numbers the events. Either can be
// restored, so that rereading gives the same events with the same numbers.
// The package has no clock and no I/O.
package order

import (
	"math"
	"slices"
	"time"

	"github.com/cep/cep/lib/event"
)

// Never is before, and Forever after, the time of any event.
const (
	Never   = math.MinInt64
	Forever = math.MaxInt64
)

// Outlier is an event that has no place in the order.
type Outlier struct {
	Event *event.Event
	Ahead bool          // it is far in the future, rather than late
	By    time.Duration // how far it lies behind the events before it, or ahead of those around it
}

// Queue orders one input. In the events that it is given, Seq is any number
// that rises through the input, such as the line.
type Queue struct {
	// Quiet says that the input has gone silent, and must not hold the other inputs back.
	Quiet bool

	disorder int64
	setAside func(Outlier) error
	ceiling  int64 // a later event is far in the future, whatever follows it
	high     int64 // the latest time accepted
	ended    bool

	waiting []event.Event // not yet judged: a jump, and too few events after it
	held    heap          // accepted, but an earlier one may still come
	ready   []event.Event // in order, and before all that are held
	buffer  []event.Event // the memory of ready
	slab    []event.Value // for the values of events that outlive a Push

	rereads []rereadPoint // oldest first; the first lies before every event that the queue still holds
	next    any           // the position after the last Push
	judged  uint64        // the Seq of the last event accepted or set aside
	replay  uint64        // events up to this Seq were judged before a resume
	taken   event.Point   // the point of the latest event given out
}

// rereadPoint is a position in the input, with the latest time accepted before that position.
type rereadPoint struct {
	position any
	high     int64
}

// QueueState is what a queue needs to go on, once its input is reopened at Position.
type QueueState struct {
	Position any         `json:"position"`
	High     int64       `json:"high"`
	Judged   uint64      `json:"judged"`
	Taken    event.Point `json:"taken"`
}

// State returns a state from which rereading gives the events that have not yet been given out.
func (q *Queue) State() QueueState {
	from := rereadPoint{q.next, q.high}
	if q.forget(); len(q.rereads) > 0 {
		from = q.rereads[0]
	}
	return QueueState{Position: from.position, High: from.high, Judged: max(q.judged, q.replay), Taken: q.taken}
}

// Restore puts a new queue in an earlier one's state.
func (q *Queue) Restore(s QueueState) {
	q.next, q.high, q.replay, q.taken = s.Position, s.High, s.Judged, s.Taken
}

// forget drops the rereads that no event still here needs.
func (q *Queue) forget() {
	empty := len(q.ready)+len(q.held.events) == 0
	if empty && len(q.waiting) == 0 {
		q.rereads = q.rereads[:0]
	}
	for len(q.rereads) > 1 && (empty || q.rereads[1].high < q.taken.Time) {
		q.rereads = q.rereads[1:]
	}
}

// Hungry reports whether the queue needs more input before it can give an event.
func (q *Queue) Hungry() bool {
	return !q.ended && len(q.ready) == 0 && (len(q.held.events) == 0 || q.held.events[0].Time > q.watermark())
}

// Push adds the input's next events, when the queue is hungry. Reopened at
// position, the input goes on after them. Their values must stay as they are
// until the queue is hungry again. An error is that of setting an event aside,
// and the events after that one are not taken.
func (q *Queue) Push(events []event.Event, position any) error {
	q.forget()
	q.ready = q.buffer[:0]
	if err := q.judgeWaiting(events, false); err != nil {
		return err
	}
	if len(q.waiting) == 0 && len(events) > 0 {
		q.rereads = append(q.rereads, rereadPoint{q.next, q.high})
		judged, err := q.judge(events, nil, false)
		if err != nil {
			return err
		}
		events = events[judged:]
	}
	for _, e := range events {
		q.waiting = append(q.waiting, q.keep(e))
	}
	q.next, q.buffer = position, q.ready
	return nil
}

// Promise tells the queue that no event before now will come.
func (q *Queue) Promise(now int64) error {
	err := q.judgeWaiting(nil, true)
	q.high = max(q.high, min(now, q.ceiling))
	return err
}

// End says that no more will come.
func (q *Queue) End() error {
	q.ended = true
	return q.judgeWaiting(nil, true)
}

// Held returns how many events the queue has, and roughly how many bytes those held for disorder take.
func (q *Queue) Held() (events int, bytes int64) {
	return len(q.waiting) + len(q.ready) + len(q.held.events), q.held.bytes
}

func (q *Queue) judgeWaiting(following []event.Event, final bool) error {
	judged, err := q.judge(q.waiting, following, final)
	if err != nil {
		judged = len(q.waiting)
	}
	q.waiting = slices.Delete(q.waiting, 0, judged)
	return err
}

// judge accepts or sets aside each of events, and returns how many. Unless
// final is set, it stops at a jump that too few events follow for a vote.
func (q *Queue) judge(events, following []event.Event, final bool) (int, error) {
	for i := 0; i < len(events); i++ {
		if i += q.acceptInOrder(events[i:]); i == len(events) {
			break
		}
		e := &events[i]
		outlier := Outlier{Event: e}
		switch {
		case e.Time < q.watermark():
			outlier.By = span(e.Time, q.high)
		case e.Time > q.ceiling:
			outlier.Ahead, outlier.By = true, span(q.ceiling-int64(clockSkew), e.Time)
		case q.jumps(e.Time):
			var known bool
			if outlier.By, known = q.lead(e.Time, events[i+1:], following); !known && !final {
				return i, nil
			}
			outlier.Ahead = outlier.By > 0
		}
		if q.judged = e.Seq; outlier.By == 0 {
			q.accept(e)
		} else if e.Seq > q.replay {
			if err := q.setAside(outlier); err != nil {
				return i, err
			}
		}
	}
	return len(events), nil
}

// acceptInOrder is judge's fast path. It accepts events up to the first that is late or jumps, and returns how many.
func (q *Queue) acceptInOrder(events []event.Event) (n int) {
	if q.disorder > 0 || q.judged < q.replay || q.high == Never || q.ceiling != Forever {
		return 0
	}
	high := q.high
	for n < len(events) && events[n].Time >= high && uint64(events[n].Time-high) <= uint64(minJump) {
		high = events[n].Time
		n++
	}
	if n > 0 {
		q.ready, q.high, q.judged = append(q.ready, events[:n]...), high, events[n-1].Seq
	}
	return n
}

func (q *Queue) accept(e *event.Event) {
	q.high = max(q.high, e.Time)
	switch {
	case e.Seq <= q.replay && !q.taken.Before(e.Point()): // the event was given out before the resume
	case q.disorder == 0:
		q.ready = append(q.ready, *e)
	default:
		q.held.push(q.keep(*e))
	}
}

// keep returns e with values that the input will not reuse.
func (q *Queue) keep(e event.Event) event.Event {
	width := len(e.Values)
	if len(q.slab) < width {
		q.slab = make([]event.Value, max(width, 256))
	}
	copy(q.slab, e.Values)
	e.Values, q.slab = q.slab[:width:width], q.slab[width:]
	return e
}

// watermark is the time before which the queue accepts no more events.
func (q *Queue) watermark() int64 { return earlier(q.high, q.disorder) }

// head returns the time of the earliest event that the queue has accepted, or Forever.
func (q *Queue) head() int64 {
	switch {
	case len(q.ready) > 0:
		return q.ready[0].Time
	case len(q.held.events) > 0:
		return q.held.events[0].Time
	}
	return Forever
}

// peek returns the next events, as far as their time is at most limit. They stay until drop.
func (q *Queue) peek(limit int64) []event.Event {
	const most = 512
	if len(q.ready) == 0 {
		for q.ready = q.buffer[:0]; len(q.ready) < most && len(q.held.events) > 0 && q.held.events[0].Time <= limit; {
			q.ready = append(q.ready, q.held.pop())
		}
		q.buffer = q.ready
	}
	n := len(q.ready)
	if n > 0 && q.ready[n-1].Time > limit {
		for n = 0; q.ready[n].Time <= limit; {
			n++
		}
	}
	return q.ready[:n]
}

func (q *Queue) drop(n int) {
	if last := q.ready[n-1].Point(); q.taken.Before(last) {
		q.taken = last
	}
	q.ready = q.ready[n:]
}

// earlier returns t less d, which is not negative, or Never if there is no such time.
func earlier(t, d int64) int64 { return max(t, Never+d) - d }

// span returns the time from one instant to a later one, or the longest that a Duration holds.
func span(from, to int64) time.Duration { return time.Duration(min(uint64(to-from), math.MaxInt64)) }
