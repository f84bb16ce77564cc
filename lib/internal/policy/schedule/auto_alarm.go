package schedule

import (
	"math"
	"time"

	"github.com/cep/cep/lib/internal/policy/cost"
)

// alarm says, once, that the instances are too few for the bound.
type alarm struct {
	warn   func(format string, a ...any)
	bound  time.Duration
	demand float64 // the instances that all flows need
	ended  bool    // the input has
	raised bool

	// The present spell of late copies.
	late         int
	stretched    int // of those, while every instance had work
	since, until float64
	needed       spread  // demand, which a stall can throw off for a moment
	alone        float64 // the highest latency of a window with an instance to itself
}

// demand returns the instances that would bear a flow, at a high tide of its windows.
func (s *auto) demand(f *flow, curve cost.Curve, rule int) float64 {
	if len(f.members) == 0 || f.windows == 0 {
		return 0
	}
	slowness := 0.0
	for i := range f.members {
		slowness += s.costs.Slowness(f.members[i].instance) / float64(len(f.members))
	}
	one := curve.At(1, f.positions/f.windows) * slowness
	scope, _ := s.scope(rule)
	s.alarm.alone = max(s.alarm.alone, one+max(f.work*one-1, 0)*scope)
	if !f.heavy {
		return s.stress(f, curve.At(f.windows, f.positions)*slowness)
	}
	// The number of windows strays from its mean, but a queue evens out what passes quickly.
	windows := f.opens * scope
	windows += 1 + 2*math.Sqrt(windows*min(scope/(4*s.timing.bound), 1))
	bearable, fixed := s.bearable(f, 1), curve.Fixed*slowness
	if bearable < one {
		return windows * one / bearable
	}
	return windows / math.Floor((bearable-fixed)/max(one-fixed, 1e-15))
}

// watch takes the late copies of a report. It waits for the statistics to
// catch up with a spell of them, so that the number that it gives is right.
func (s *auto) watch(late int, now float64) {
	a, bound := &s.alarm, s.timing.bound
	if a.raised {
		return
	}
	if now > a.until {
		a.late, a.stretched, a.since, a.needed, a.alone = 0, 0, now, spread{}, 0
	}
	if late == 0 && a.late == 0 {
		return
	}
	up, idle := s.census()
	if late > 0 {
		a.late, a.until = a.late+late, now+8*bound+10
	}
	if idle == 0 {
		a.stretched += late
	}
	if late > 0 && a.demand > 1e-6 { // there is none once the windows have closed
		a.needed.add(a.demand)
	}
	if late == 0 || a.late < max(8, min(s.done/500, 1000)) || now-a.since < 4*bound+1 && !a.ended {
		return
	}
	switch alone := a.alone + s.timing.trip.mean; {
	case alone > bound:
		a.warn("the bound of %v cannot be kept by any number of instances: a window with an instance to itself reaches about %v; raise --latency. No event is dropped",
			a.bound, duration(alone).Round(duration(math.Pow(10, math.Floor(math.Log10(alone))-1))))
	case a.needed.high(1) > float64(up) && a.stretched > a.late/4:
		a.warn("the bound of %v cannot be kept with %d of these instances; about %.0f would keep it. No event is dropped", a.bound, up, math.Ceil(a.needed.high(1)))
	default:
		return
	}
	a.raised = true
}

// census counts the instances that are up, and those of them without work.
func (s *auto) census() (up, idle int) {
	for _, instance := range s.board.Instances {
		if instance.Down {
			continue
		}
		if up++; instance.Windows == 0 && instance.Queued == 0 {
			idle++
		}
	}
	return up, idle
}
