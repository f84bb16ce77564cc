package schedule

import "math"

// bursts runs the queue recursion q = max(0, q + γ) over a partition's
// arrivals, for a ladder of costs at once, to tell how often each cost would take a
// queue past the mark. On rung i an event costs so much that fitting[i] of them reach
// the mark. A queue that overflows is counted, and then rests, as it would while the windows are dealt out.
//
// Work is in events of the costliest type.
type bursts struct {
	rungs   [rungs]rung
	last    float64 // when the queues were last run
	pending float64 // the work since then
	unseen  float64 // and the arrivals
	seen    float64 // the arrivals that the counts of overflows are among
}

type rung struct {
	queue, overflows float32
	rest             float32 // seconds until the queue is run again
}

const (
	rungsPerOctave = 6
	rungs          = 22 * rungsPerOctave
)

var fitting = func() (events [rungs]float32) {
	for i := range events {
		events[i] = float32(math.Exp2(float64(i) / rungsPerOctave))
	}
	return events
}()

// arrive takes an event, and reports whether it is time to run the queues. Where many events come in the time of the mark, that is once for many.
func (b *bursts) arrive(work, workPerMark float64) bool {
	b.unseen++
	b.pending += work
	return b.pending >= 0.5+workPerMark/64
}

// run adds the pending work to the queues. The counts of overflows reach back about memory arrivals.
func (b *bursts) run(now, mark, memory, rest float64) {
	keep := float32(math.Exp(-b.unseen / max(memory, 1)))
	elapsed, marks, pending := float32(now-b.last), float32((now-b.last)/mark), float32(b.pending)
	for i := range b.rungs {
		r := &b.rungs[i]
		if r.overflows *= keep; r.overflows < 1e-9 {
			r.overflows = 0 // for arithmetic on denormal numbers is slow
		}
		if r.rest = max(r.rest-elapsed, 0); r.rest > 0 {
			continue
		}
		if r.queue = max(r.queue-fitting[i]*marks, 0) + pending; r.queue > fitting[i] {
			r.queue, r.overflows, r.rest = 0, r.overflows+max(pending/fitting[i], 1), float32(rest)
		}
	}
	b.seen = b.seen*float64(keep) + b.unseen
	b.last, b.pending, b.unseen = now, 0, 0
}

// overflowed counts a real overflow, at a cost at which so many events reach the mark, on each rung that missed it.
func (b *bursts) overflowed(events, rest float64) {
	for i := range b.rungs {
		if r := &b.rungs[i]; float64(fitting[max(i-1, 0)]) <= events && r.rest == 0 {
			r.queue, r.overflows, r.rest = 0, r.overflows+1, float32(rest)
		}
	}
}

// overflowRate returns the overflows per arrival, if so many events reach the mark.
func (b *bursts) overflowRate(events float64) float64 {
	at := max(math.Log2(events)*rungsPerOctave, 0)
	if b.seen == 0 || !(at < rungs-1) {
		return 0
	}
	below, above := b.rungs[int(at)].overflows, b.rungs[int(at)+1].overflows
	return (float64(below) + float64(above-below)*(at-math.Floor(at))) / b.seen
}
