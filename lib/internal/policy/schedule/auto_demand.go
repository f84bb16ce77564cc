package schedule

import (
	"math"
	"time"
)

// demand works out how many instances the load needs, whatever auto makes of those that
// it has. It runs the queue of all work, shared evenly, for a ladder of numbers of instances at once.
// It also says, once, that the instances are too few.
type demand struct {
	queues        [demandRungs]float64 // in seconds of one instance's work, for fitting[i] instances
	last, pending float64              // when they were last run, and the work since
	load          rate

	// The peaks in the present period, and in the one before.
	periodEnd float64
	peaks     [2]peaks

	warn   func(format string, a ...any)
	bound  time.Duration
	ended  bool // the input has
	raised bool

	// The present spell of late copies.
	late         int
	since, until float64
}

type peaks struct {
	instances float64 // the fewest that would have kept the bound
	load      float64 // the instances that the work would have kept busy
	alone     float64 // the latency of a window with an instance to itself
}

const demandRungs = 12 * rungsPerOctave

// arrive takes an event's work in all its windows, and in one alone.
func (d *demand) arrive(s *auto, f *flow, rule int, work, one float64) {
	bound := s.timing.bound
	if s.now > d.periodEnd {
		d.peaks, d.periodEnd = [2]peaks{{}, d.peaks[0]}, s.now+max(30*bound, 30)
	}
	peak := &d.peaks[0]
	// A window's queue is no older than the window.
	scope, _ := s.scope(rule)
	if s.now-f.aloneSince > scope || f.aloneFree < s.now {
		f.aloneSince, f.aloneFree = s.now, s.now
	}
	f.aloneFree += one
	peak.alone = max(peak.alone, f.aloneFree-s.now+s.timing.trip.mean)

	load := d.load.add(work, s.now, min(max((s.now-s.began)/3, bound), 8*bound))
	if d.pending += work; d.pending < max(load, 1)*bound/32 {
		return
	}
	// Whole windows do not share out evenly, so some instance has one more than its part.
	room := max(bound-s.timing.delay-one, bound/4)
	for i := range d.queues {
		instances := float64(fitting[i])
		if d.queues[i] = max(d.queues[i]-instances*(s.now-d.last), 0) + d.pending; d.queues[i] > instances*room {
			d.queues[i] = instances * room
			peak.instances = max(peak.instances, instances*float64(fitting[1]))
		}
	}
	peak.instances, peak.load = max(peak.instances, load), max(peak.load, load)
	d.last, d.pending = s.now, 0
}

func (s *auto) Needed() int {
	if s.board.Saved {
		return 0 // its rate is whatever the instances can do
	}
	peak := s.demand.peak()
	return max(int(math.Ceil(peak.instances)), NeededFor(peak.load))
}

func (d *demand) peak() peaks {
	now, before := d.peaks[0], d.peaks[1]
	return peaks{max(now.instances, before.instances), max(now.load, before.load), max(now.alone, before.alone)}
}

// watch takes the late copies of a report. It waits for a spell of them to
// last, so that one stall raises no alarm, and the number that it gives is right.
func (s *auto) watch(late int, now float64) {
	d, bound := &s.demand, s.timing.bound
	if d.raised || late == 0 {
		return
	}
	if now > d.until {
		d.late, d.since = 0, now
	}
	d.late, d.until = d.late+late, now+8*bound+10
	if d.late < max(8, min(s.done/500, 1000)) || now-d.since < 4*bound+1 && !d.ended {
		return
	}
	up := 0
	for _, instance := range s.board.Instances {
		if !instance.Down {
			up++
		}
	}
	switch alone := d.peak().alone; {
	case alone > bound:
		d.warn("the bound of %v cannot be kept by any number of instances: a window with an instance to itself reaches about %v; raise --latency. No event is dropped",
			d.bound, duration(alone).Round(duration(math.Pow(10, math.Floor(math.Log10(alone))-1))))
	case d.peak().instances > float64(up):
		d.warn("the bound of %v cannot be kept with %d of these instances; about %d would keep it. No event is dropped", d.bound, up, s.Needed())
	default:
		return
	}
	d.raised = true
}
