package schedule

import (
	"time"

	"github.com/cep/cep/lib/internal/policy/cost"
)

// auto keeps a bound with nothing to tune. For each partition it forecasts the
// cost of an event (auto_flow.go) and how closely events come (auto_bursts.go),
// and gives its windows to the fewest instances that can bear both
// (auto_team.go). Windows that are cheap to move leave an instance just before
// it would pass the bound (auto_moves.go), so for them it can be bold.
//
// Its times and costs are float64 seconds.
type auto struct {
	Passive
	board  *Board
	costs  *cost.Learner
	timing timing
	hosts  []host
	scopes []spread // by rule: how long its windows stay open
	alarm  alarm

	started    bool
	now, began float64 // when the latest arrival was due, and the first
	lastFree   float64 // no instance should be busy past this
	sent, done int     // copies
	crowded    int     // the instance that was last seen with a long queue

	// An instance that gets the latest event anyway, for another rule.
	servedSeq uint64
	served    int

	cursor, scouted int
	slots           []int // by instance, during one call: 1 + its index among a flow's members
}

// host is what auto knows of an instance.
type host struct {
	free float64 // when it should have done its queue

	// The shares of it that partitions have booked. Heavy partitions make way
	// for light ones, which so stay at one copy an event.
	light, heavy float64
}

func newAuto(b *Board, o Options, _ int) Scheduler {
	if o.Bound == 0 {
		return newThroughput(b)
	}
	if s := withoutModel("auto", b, o); s != nil {
		return s
	}
	n := len(b.Instances)
	s := &auto{
		board: b, costs: cost.NewLearner(len(b.Rules)), timing: newTiming(seconds(o.Bound)), alarm: alarm{warn: o.Warn, bound: o.Bound},
		hosts: make([]host, n), scopes: make([]spread, len(b.Rules)), slots: make([]int, n),
	}
	if o.Parameters != nil {
		for _, c := range o.Parameters.Curves {
			s.costs.Assume(c.Type, c.Curve, c.Windows, c.Positions)
		}
	}
	return s
}

func (s *auto) Arrived(a *Arrival) []Move {
	if s.now = seconds(a.Due); !s.started {
		s.started, s.began = true, s.now
	}
	p := a.Partition
	f := s.flow(p)
	curve, weight := s.costs.Curve(a.costType())
	s.arrive(f, p.Rule, weight, a.Opens)
	if len(p.Holders) > 0 {
		s.servedSeq, s.served = a.At.Seq, p.Holders[0].Instance
	}
	// A review takes time in proportion to the members, and one more window among many changes little.
	gap := f.windows / 8
	if f.heavy {
		gap /= 64
	}
	f.sinceReview++
	due := f.sinceReview > len(f.members)/4+int(gap)
	if due {
		s.review(f, p, a.Opens)
	}
	switch {
	case !f.movable:
		return nil
	case s.mayOverflow(f, p, curve):
		return s.relieve(f, p, curve)
	case due:
		return s.gather(f, p, curve)
	}
	return nil
}

func (s *auto) Place(w *Window) int {
	p := w.Partition
	f := s.flow(p)
	m := s.scout(f, p)
	if m == nil {
		m = s.choose(f, p, s.servedSeq == w.Opener.Seq)
	}
	m.windows, m.youngest = m.windows+1, s.now
	s.servedSeq, s.served = w.Opener.Seq, m.instance
	return m.instance
}

func (s *auto) Closed(w *Window, why Closing, now time.Duration) {
	p := w.Partition
	if why == ByEnd {
		s.alarm.ended = true
	} else {
		s.scopes[p.Rule].add(s.board.lasted(w, now))
	}
	if p.Oldest == nil {
		f := s.flow(p)
		s.unbook(f)
		if s.board.Rules[p.Rule].Keyed && !f.heavy {
			p.Memo = nil // its ID may next stand for another key
		}
	}
}

// wait returns how long an event that is due now would queue on an instance.
func (s *auto) wait(instance int) float64 {
	wait := s.hosts[instance].free - s.now
	switch {
	case s.board.TwoWay && s.board.Instances[instance].Queued == 0:
		return 0
	case wait > 0:
		return wait
	case s.board.TwoWay && -wait > s.timing.delay:
		return -wait - s.timing.delay // it is overdue, so it is slower than was thought, or has stalled
	}
	return 0
}

func (s *auto) Sent(instance int, c *Copy) {
	curve, _ := s.costs.Curve(c.costType())
	estimate := curve.At(float64(c.Windows), float64(c.Positions))
	if c.Replay && s.board.Rules[c.Rule].OpenerOnly {
		estimate = curve.Fixed
	}
	estimate *= s.costs.Slowness(instance)
	s.sent++
	h, due := &s.hosts[instance], seconds(c.Due)
	if h.free < due || s.board.TwoWay && s.board.Instances[instance].Queued == 0 {
		h.free = due
	}
	if h.free += estimate; h.free > s.lastFree {
		s.lastFree = h.free
	}
	c.Estimate, c.Expected = duration(estimate), duration(h.free-due)
	if h.free-due > s.timing.usable/2 {
		s.crowded = instance
	}
}

func (s *auto) Done(instance int, copies []Copy, now time.Duration) {
	late := 0
	for i := range copies {
		c := &copies[i]
		if c.Cost > 0 && !c.Replay {
			s.costs.Observe(instance, c.costType(), float64(c.Windows), float64(c.Positions), seconds(c.Cost))
		}
		if seconds(now-c.Due) > s.timing.bound {
			late++
		}
	}
	s.timing.observe(&copies[len(copies)-1], now)
	s.hosts[instance].free = seconds(now+s.board.Instances[instance].Backlog) - s.timing.delay
	if s.done += len(copies); !s.board.Saved {
		s.watch(late, seconds(now))
	}
}

// Saturated holds back saved input to what the instances do within the bound.
// It lets the queues grow only with the copies done, since the first estimates are poor.
func (s *auto) Saturated() bool {
	return s.board.Saved && (s.sent-s.done > 8+s.done/8 || seconds(s.board.Instances[s.crowded].Backlog) > s.timing.usable/2)
}
