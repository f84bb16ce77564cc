package source

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/cep/cep/lib/internal/input/order"
)

// settleAfter is how long a pause must be before events that wait for
// witnesses to a leap in time go on without them.
const settleAfter = 5 * time.Millisecond

// clockPeriod is between the marks of a clock that runs on. It bounds how late
// an absence is reported, and each mark wakes every tool of an idle pipeline.
const clockPeriod = 125 * time.Millisecond

const forever = time.Duration(math.MaxInt64)

// wait lets silence have its effects, flushes, and blocks until there is something to do.
func (r *Run) wait(ctx context.Context) error {
	now := time.Now()
	pause, err := r.heedSilence(now)
	if err != nil {
		return err
	}
	until := r.pace.until(r.merge)
	if err := r.emit(until); err != nil {
		return err
	}
	if err := r.flush(now, until); err != nil {
		return err
	}
	if next, ok := r.merge.Upcoming(); ok {
		pause = min(pause, r.pace.before(next), markPeriod)
	}
	if r.merge.Done() || slices.ContainsFunc(r.feeds, (*feed).wantsRead) {
		return nil
	}
	if r.timer == nil {
		r.timer = time.NewTimer(pause)
	} else {
		r.timer.Reset(pause)
	}
	select {
	case got := <-r.results:
		return r.receive(got)
	case origin := <-r.Joiners:
		r.add(origin).joined = true
	case <-r.timer.C:
	case <-ctx.Done():
	}
	return nil
}

// heedSilence stops waiting for the inputs that have been silent for long
// enough, and runs the clock if all have. It returns when to look again.
func (r *Run) heedSilence(now time.Time) (pause time.Duration, err error) {
	pause = forever
	allQuiet := true
	for _, f := range r.feeds {
		if f.pending && f.Next == Unknown {
			silence := now.Sub(f.silentSince)
			if f.queue.Unsettled() && silence < settleAfter {
				pause = min(pause, settleAfter-silence)
			} else if err := f.queue.Settle(now.UnixNano()); err != nil {
				return 0, err
			}
			if f.Patience > silence {
				pause = min(pause, f.Patience-silence)
			} else if f.Patience > 0 {
				f.queue.Quiet = true
			}
		}
		allQuiet = allQuiet && (f.queue.Quiet || f.ended)
	}
	if latest := r.merge.Latest(); latest > r.latest {
		r.latest, r.latestAt = latest, now
	}
	if r.Idle == 0 && !r.Arrival || r.Counted || r.latest == order.Never || !allQuiet {
		return pause, nil
	}
	silence := now.Sub(r.latestAt)
	if silence < r.Idle {
		return min(pause, r.Idle-silence), nil
	}
	r.merge.RunClock(silence)
	return min(pause, clockPeriod), nil
}

// pace ties event time to real time, from the first event on. Due times are
// absolute, so that short sleeps that run long do not add up.
type pace struct {
	speed float64 // zero for none
	first int64
	start time.Time
}

// until returns the latest time of an event that is due now.
func (p *pace) until(merge *order.Merge) int64 {
	if p.speed == 0 {
		return order.Forever
	}
	if p.start.IsZero() {
		var known bool
		if p.first, known = merge.Upcoming(); !known {
			return order.Never
		}
		p.start = time.Now()
	}
	passed := float64(time.Since(p.start)) * p.speed
	if passed >= order.Forever-float64(max(p.first, 0)) {
		return order.Forever
	}
	return p.first + int64(passed)
}

// before returns how long it is until an event of that time is due.
func (p *pace) before(t int64) time.Duration {
	if p.speed == 0 {
		return 0
	}
	return time.Duration(min((float64(t)-float64(p.first))/p.speed, float64(forever/2))) - time.Since(p.start)
}
