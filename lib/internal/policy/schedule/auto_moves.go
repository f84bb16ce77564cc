package schedule

import (
	"math"
	"slices"

	"github.com/cep/cep/lib/internal/policy/cost"
)

// A window that has state takes its queue with it: the giver answers only when it has worked that
// queue off. A deal therefore stops a queue from growing, but does not shorten it, and must come early.
// A window that is only its opener starts afresh on the taker, and can wait until the last moment.

// The queues at which windows with state are dealt out, as shares of the longest that keeps the bound.
const (
	usualMark = 0.75
	leastMark = 0.4 // where the state itself takes long to ship

	// A queue that grows fast needs room for a second deal, should the first be too narrow.
	steepMark = 0.5

	// Round-robin may need most of the bound for an unusual clump, and the queue before the deal comes on top.
	clumpMark = 0.17
)

// stateless reports whether a rule's windows move for the price of their openers.
func (s *auto) stateless(rule int) bool { return s.board.Rules[rule].OpenerOnly && s.canMove() }

// calm returns for how long a team stays wide after a deal.
func (s *auto) calm(rule int) float64 {
	if s.stateless(rule) {
		return 0
	}
	return 2 * s.timing.bound
}

// setMark sets the queue at which a flow's windows are dealt out, and the clump that counts as unusual.
func (s *auto) setMark(f *flow, p *Partition, size float64) {
	if f.mark = s.timing.usable; s.stateless(p.Rule) {
		return
	}
	f.mark = max(f.mark*usualMark-s.shippingTime(p, f.held/size), f.mark*leastMark)
	f.clump.tolerate(100 * s.reach(f) * s.dealPrice(f, p, size))
}

// overflows reports whether the event at hand would take an instance past a mark, or
// might take it past the bound. An event that finds no queue need only keep the bound.
func (s *auto) overflows(instance int, curve cost.Curve, windows, positions, mark float64) bool {
	wait, own := s.wait(instance), curve.At(windows, positions)*s.costs.Slowness(instance)
	return wait > 0 && wait+own > mark || !s.timing.fits(wait, own)
}

// endangered reports whether a flow's windows should be dealt out before the event at hand.
func (s *auto) endangered(f *flow, p *Partition, curve cost.Curve) bool {
	mark, holders := f.mark, float64(len(p.Holders))
	switch {
	case s.stateless(p.Rule):
	case f.clump.unusual():
		mark = min(mark, clumpMark*s.timing.usable/max(1-holders/s.reach(f), 0.1))
	case s.rush(f) > 1.5*holders:
		mark = min(mark, steepMark*s.timing.usable)
	}
	// A wide team is looked through only when some queue is long, or a review has come.
	if holders > maxCandidates && f.sinceReview > 0 {
		if most := f.mostWindows; s.lastFree-s.now+curve.At(most, most*float64(p.Rows-p.Oldest.Start))*f.slowest < mark/2 {
			return false
		}
	}
	for i := range p.Holders {
		h := &p.Holders[i]
		// What an instance has been measured to take counts too, whatever the costs were thought to be.
		behind := s.board.Instances[h.Instance].Queued > 0 && s.host(h.Instance).latency > max(f.mark+s.timing.delay, 0.9*s.timing.bound)
		if h.Windows > h.Arriving && (behind || s.overflows(h.Instance, curve, float64(h.Windows), float64(p.Positions(h)), mark)) {
			return true
		}
	}
	return false
}

// relieve answers a queue that nears the bound.
func (s *auto) relieve(f *flow, p *Partition, curve cost.Curve) []Move {
	if s.stateless(p.Rule) {
		return s.hop(f, p, curve)
	}
	// A queue stays long for a while after a deal, which says nothing of whether the deal was wide enough.
	if s.now < f.nextDeal && !f.clump.unusual() {
		return nil
	}
	f.nextDeal = s.now + s.timing.bound/2
	s.sync(f, p)
	// A light partition has not filled the queue, and pieces of less than a 32nd of an instance would relieve none.
	work := max(f.pressure.value*s.timing.bound, f.clump.work, f.whole)
	most := min(s.trial(f, p), math.Ceil(32*work/s.timing.bound))
	if most <= 1 {
		return s.shift(f, p)
	}
	size, capacity := f.team()
	if size > 0 && !f.clump.unusual() {
		most = min(most, s.width(f, p, size, capacity, most))
		if s.now >= f.calmFrom {
			f.ladder(s.now).overflowed(f.mark*capacity/size/s.memberCost(f, p, size), s.calm(p.Rule))
		}
	}
	f.calmFrom = f.nextDeal + s.calm(p.Rule)
	for size < most && s.recruit(f, func(m *member) bool { return m.windows > 0 || s.wait(m.instance) < f.mark }) {
		size++
	}
	s.shareOut(f, p, work/f.windows, size)
	return s.deal(f, p, true)
}

// width returns the size to which a deal takes a team, if the clump at hand is a usual one: enough for the
// present rate, and more where a further taker's state is little beside the events that it would be sent anyway.
func (s *auto) width(f *flow, p *Partition, size, capacity, most float64) float64 {
	const margin = 1.3
	needed := math.Ceil(margin * max(size, max(s.rush(f), f.pressure.value)*size/capacity))
	return max(needed, size+math.Floor(32*s.calmRows(f, p)/s.shipped(p, f.windows/most, 1)))
}

// shareOut sets the windows that are due to each member in a deal, if each window brings so much work.
func (s *auto) shareOut(f *flow, p *Partition, work, size float64) {
	curve, inherited := s.costliest(f, p.Rule), 0.0
	for i := range f.members {
		inherited += s.wait(f.members[i].instance) * f.members[i].windows / float64(p.Windows)
	}
	s.apportion(f, func(m *member) (base, step float64) {
		wait, step := s.wait(m.instance), work*s.costs.Slowness(m.instance)
		if held := m.windows - m.arriving; held == 0 {
			wait = max(wait, inherited)
		} else if mean := curve.At(1, f.held/f.windows); mean > 0 && float64(len(p.Holders)) >= size {
			step *= math.Sqrt(curve.At(1, m.positions/held) / mean) // older windows cost more, but close sooner
		}
		return s.others(m)*s.timing.bound/2 + wait/10, step
	})
	for i := range f.members {
		if m := &f.members[i]; m.windows == 1 && s.wait(m.instance) < f.mark {
			m.due = max(m.due, 1) // a lone window would do no better elsewhere
		}
	}
}

// trial returns the most instances to spread a flow over. Where the costs say that spreading does
// not help, it is still tried, ever more rarely: only samples from instances with few windows can prove them right.
func (s *auto) trial(f *flow, p *Partition) float64 {
	width := s.useful(f, s.costliest(f, p.Rule))
	if all := min(s.reach(f), f.windows); width < all && s.now >= f.nextTrial {
		f.trialGap = max(2*f.trialGap, 16*s.timing.bound)
		f.nextTrial, width = s.now+f.trialGap, all
	}
	return width
}

// shift moves a whole partition to an instance that is clearly less loaded, if there is one.
func (s *auto) shift(f *flow, p *Partition) []Move {
	if len(f.members) != 1 || f.members[0].arriving > 0 || f.members[0].retired {
		return nil
	}
	others, wait := s.others(&f.members[0]), s.wait(f.members[0].instance)
	if !s.recruit(f, func(m *member) bool { return s.others(m) < others-0.125 && s.wait(m.instance) < wait/2 }) {
		return nil
	}
	from, to := &f.members[0], &f.members[1]
	from.retired, from.due, to.due = true, 0, from.windows
	return s.deal(f, p, false)
}

// hop takes all the windows off the instances that would overflow, for to take only some
// would leave one more instance to send every event to. The windows must be stateless.
func (s *auto) hop(f *flow, p *Partition, curve cost.Curve) []Move {
	s.sync(f, p)
	size, _ := f.team()
	var full []int
	for i := range f.members {
		if m := &f.members[i]; m.windows > 0 && s.overflows(m.instance, curve, m.windows, m.positions, f.mark) {
			m.retired, full = true, append(full, m.instance)
		}
	}
	if full == nil {
		return nil
	}
	if !s.replace(f, curve, full, max(size, 1)) { // there is no better place for some windows, so every member is needed
		for _, instance := range full {
			f.member(instance).retired = false
		}
		for size, _ = f.team(); size < f.windows && s.recruit(f, func(m *member) bool { return s.wait(m.instance) < s.timing.bound }); {
			size++
		}
	}
	one := curve.At(f.windows, f.held) / f.windows
	s.apportion(f, func(m *member) (base, step float64) {
		return min(s.wait(m.instance), 2*s.timing.bound), one * s.costs.Slowness(m.instance)
	})
	f.keep(func(m *member) bool { return !slices.Contains(full, m.instance) })
	return s.deal(f, p, false)
}

// replace recruits until a team has its size again, and room for the windows of the full instances. It reports whether there is room.
func (s *auto) replace(f *flow, curve cost.Curve, full []int, size float64) bool {
	room := func(m *member) (windows float64) {
		for step := math.Exp2(math.Ceil(math.Log2(f.windows))); step >= 1; step /= 2 {
			if n := windows + step; !s.overflows(m.instance, curve, n, n*f.held/f.windows, f.mark) {
				windows = n
			}
		}
		return windows
	}
	for {
		homeless, vacancies := f.windows, size
		for i := range f.members {
			if m := &f.members[i]; !m.retired {
				homeless, vacancies = homeless-max(room(m), m.windows), vacancies-1
			} else if !slices.Contains(full, m.instance) {
				homeless -= m.windows
			}
		}
		if homeless <= 0 && vacancies <= 0 || !s.recruit(f, func(m *member) bool { return !slices.Contains(full, m.instance) && room(m) > m.windows }) {
			return homeless <= 0
		}
	}
}

// tidy makes the moves that can wait for short queues. It brings the windows of retired members to the team,
// where their state is clearly fewer copies than the events to come. Failing that, it evens out a busy team, where that is cheap.
func (s *auto) tidy(f *flow, p *Partition) []Move {
	size, capacity := f.team()
	if len(f.members) < 2 || size == 0 || p.Rows < trialRows || s.shippingTime(p, f.held/size) > s.timing.usable/4 {
		return nil
	}
	scope, _ := s.scope(p.Rule)
	worth := func(m *member) bool {
		toCome := f.rows.value * max(m.youngest+scope-s.now, scope/8)
		return m.retired && m.windows > 0 && m.arriving == 0 && toCome > 1.5*s.shipped(p, m.windows, 1)
	}
	gather := false
	for i := range f.members {
		if s.wait(f.members[i].instance) > s.timing.usable/8 {
			return nil
		}
		gather = gather || worth(&f.members[i])
	}
	surplus := f.mostWindows - f.windows/size
	uneven := surplus > 1+f.mostWindows/5 && f.pressure.value > capacity/2 && s.shipped(p, surplus, size-1) < 4*s.calmRows(f, p)
	if !gather && !uneven {
		return nil
	}
	s.apportion(f, func(m *member) (base, step float64) { return 0, 1 / m.capacity })
	f.keep(func(m *member) bool { return gather && !worth(m) || !gather && m.retired })
	return s.deal(f, p, !gather)
}
