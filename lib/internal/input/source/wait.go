package source

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/cep/cep/lib/internal/input/order"
)

// settleAfter is how long a pause must be before events that wait for
// later events to confirm a jump in time go on without them.
const settleAfter = 5 * time.Millisecond

// clockPeriod is between the marks of a clock that runs on. It bounds how late
// an absence is reported, and each mark wakes every tool of an idle pipeline.
const clockPeriod = 125 * time.Millisecond

const forever = time.Duration(math.MaxInt64)

// wait lets silence have its effects, flushes, and blocks until there is something to do.
func (s *Source) wait(ctx context.Context) error {
	now := time.Now()
	pause, err := s.heedSilence(now)
	if err != nil {
		return err
	}
	until := s.pace.until(s.merge)
	if err := s.emit(until); err != nil {
		return err
	}
	if err := s.flush(now, until); err != nil {
		return err
	}
	if next, ok := s.merge.Upcoming(); ok {
		pause = min(pause, s.pace.before(next), markPeriod)
	}
	if s.merge.Done() || slices.ContainsFunc(s.inputs, (*inputState).wantsRead) {
		return nil
	}
	if s.timer == nil {
		s.timer = time.NewTimer(pause)
	} else {
		s.timer.Reset(pause)
	}
	select {
	case got := <-s.results:
		return s.receive(got)
	case origin := <-s.Joiners:
		s.add(origin).joined = true
	case <-s.timer.C:
	case <-ctx.Done():
	}
	return nil
}

// heedSilence stops waiting for the inputs that have been silent for long
// enough, and runs the clock if all have. It returns when to look again.
func (s *Source) heedSilence(now time.Time) (pause time.Duration, err error) {
	pause = forever
	allQuiet := true
	for _, in := range s.inputs {
		if in.pending && in.Next == Unknown {
			silence := now.Sub(in.silentSince)
			if in.queue.Unsettled() && silence < settleAfter {
				pause = min(pause, settleAfter-silence)
			} else if err := in.queue.Settle(now.UnixNano()); err != nil {
				return 0, err
			}
			if in.Patience > silence {
				pause = min(pause, in.Patience-silence)
			} else if in.Patience > 0 {
				in.queue.Quiet = true
			}
		}
		allQuiet = allQuiet && (in.queue.Quiet || in.ended)
	}
	if latest := s.merge.Latest(); latest > s.latest {
		s.latest, s.latestAt = latest, now
	}
	if s.Idle == 0 && !s.Arrival || s.Counted || s.latest == order.Never || !allQuiet {
		return pause, nil
	}
	silence := now.Sub(s.latestAt)
	if silence < s.Idle {
		return min(pause, s.Idle-silence), nil
	}
	s.merge.RunClock(silence)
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
