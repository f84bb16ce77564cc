package schedule

import "math"

// bursts runs the queue recursion q = max(0, q + γ) over a partition's
// arrivals, for a ladder of costs at once. On rung i an event costs so much
// that fitting(i) of them fill the bound. A queue that overflows is counted,
// and starts afresh, as it would on the instance that its windows moved to.
//
// Times are in bounds, and work in events of the costliest type.
type bursts struct {
	rungs   [rungs]rung
	last    float64 // when the queues were last run
	pending float64 // the work since then
	unseen  float64 // and the arrivals
	seen    float64 // the arrivals that the counts of overflows are among

	// The worst burst that chance does not explain, in this stretch of longMemory runs and in the one before.
	worsts [2]float64
	runs   int
}

type rung struct{ queue, overflows float32 }

const (
	rungsPerOctave = 6
	rungs          = 22 * rungsPerOctave

	shortMemory = 256  // arrivals, for the rate of overflows
	longMemory  = 8192 // runs, for the worst burst

	burstMargin = 1.3 // the most that is added to the worst burst
)

var fitting = func() (events [rungs]float32) {
	for i := range events {
		events[i] = float32(math.Exp2(float64(i) / rungsPerOctave))
	}
	return events
}()

// arrive takes an event, and reports whether it is time to run the queues. At a high rate of work that is once for many.
func (b *bursts) arrive(work, rate float64) bool {
	b.unseen++
	b.pending += work
	return b.pending >= 0.5+rate/64
}

// run adds the pending work to the queues. The counts of overflows reach back
// about memory arrivals. Chance explains an overflow where fewer events than that fit.
func (b *bursts) run(now, memory, chance float64) {
	if b.runs++; b.runs%longMemory == 0 {
		b.worsts = [2]float64{0, b.worsts[0]}
	}
	keep := float32(math.Exp(-b.unseen / memory))
	elapsed, pending, highest := float32(now-b.last), float32(b.pending), float32(0)
	for i := range b.rungs {
		r, room := &b.rungs[i], fitting[i]
		r.queue = max(r.queue-room*elapsed, 0) + pending
		if r.overflows *= keep; r.overflows < 1e-9 {
			r.overflows = 0 // for arithmetic on denormal numbers is slow
		}
		if r.queue > room {
			r.overflows += max(pending/room, 1)
			r.queue, highest = min(pending, room), room
		}
	}
	if seen := float64(highest); seen > 1.1*chance {
		// It may come worse yet, and the more so the further it is from chance.
		b.worsts[0] = max(b.worsts[0], seen*min(seen/chance, burstMargin)*float64(fitting[1]))
	}
	b.seen = b.seen*float64(keep) + b.unseen
	b.last, b.pending, b.unseen = now, 0, 0
}

// overflowRate returns the overflows per arrival, if so many events fill the bound.
func (b *bursts) overflowRate(events float64) float64 {
	if b == nil || b.seen == 0 {
		return 0
	}
	at := math.Log2(events) * rungsPerOctave
	switch {
	case !(at < rungs-1):
		return 0
	case at < 0:
		return float64(b.rungs[0].overflows) / b.seen / max(events, 1e-3)
	}
	below, above := b.rungs[int(at)].overflows, b.rungs[int(at)+1].overflows
	return (float64(below) + float64(above-below)*(at-math.Floor(at))) / b.seen
}

// worst returns how many events the bound must have room for, for the bursts that chance does not explain.
func (b *bursts) worst() float64 {
	if b == nil {
		return 0
	}
	return max(b.worsts[0], b.worsts[1])
}
