package schedule

import (
	"math"
	"time"

	"github.com/cep/cep/lib/internal/cost"
)

// alarm says, once, that the instances are too few for the bound.
type alarm struct {
	warn   func(format string, a ...any)
	demand float64 // the instances that all flows need
	ended  bool    // the input has
	raised bool

	// The present spell of late copies.
	late         int
	since, until float64
	peak         float64 // of demand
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
	windows := max(f.windows, f.opens*scope)
	windows += math.Sqrt(windows)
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
		a.late, a.since, a.peak, a.alone = 0, now, 0, 0
	}
	if late == 0 && a.late == 0 {
		return
	}
	if late > 0 {
		a.late, a.until = a.late+late, now+8*bound+1
	}
	a.peak = max(a.peak, a.demand)
	if a.late < 8 || now-a.since < 4*bound+1 && !a.ended {
		return
	}
	up := 0
	for i := range s.board.Instances {
		if !s.board.Instances[i].Down {
			up++
		}
	}
	switch alone := a.alone + s.timing.trip.mean; {
	case alone > bound:
		a.warn("the bound of %v cannot be kept by any number of instances: a window with an instance to itself reaches about %v; raise --latency. No event is dropped",
			duration(bound), duration(alone).Round(time.Microsecond))
	case a.peak > float64(up):
		a.warn("the bound of %v cannot be kept with %d of these instances; about %.0f would keep it. No event is dropped", duration(bound), up, math.Ceil(a.peak))
	default:
		return
	}
	a.raised = true
}
