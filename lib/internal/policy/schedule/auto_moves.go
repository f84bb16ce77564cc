package schedule

import (
	"slices"

	"github.com/cep/cep/lib/internal/policy/cost"
)

// Only windows that are no more than their opener are moved. Any other needs a
// replay that takes as long as the window has taken so far, and so comes too late.

// limit returns the longest queue that a flow may cause where it has some room. A heavy one leaves the others theirs.
func (s *auto) limit(f *flow, room float64) float64 {
	if f.heavy {
		return s.timing.usable * max(room, 0.5)
	}
	return s.timing.usable
}

// holds reports whether a member would keep the bound for the event at hand, with some more windows.
func (s *auto) holds(f *flow, m *member, curve cost.Curve, more float64) bool {
	return s.expect(m.instance, curve, m.windows+more, m.positions) <= s.limit(f, m.room)
}

// expect returns the queue that the event at hand would end, on an instance with so many windows.
func (s *auto) expect(instance int, curve cost.Curve, windows, positions float64) float64 {
	return s.wait(instance) + curve.At(windows, positions)*s.costs.Slowness(instance)
}

// mayOverflow reports whether the event at hand could take a holder past the bound.
func (s *auto) mayOverflow(f *flow, p *Partition, curve cost.Curve) bool {
	limit := s.limit(f, f.leastRoom)
	// A wide team is looked through only when some queue is long, or a review has come.
	if len(p.Holders) > maxCandidates && f.sinceReview > 0 {
		most := f.mostWindows + f.placed
		if s.lastFree-s.now+curve.At(most, most*float64(p.Rows-p.Oldest.Start))*f.slowest < limit/2 {
			return false
		}
	}
	for i := range p.Holders {
		if h := &p.Holders[i]; s.expect(h.Instance, curve, float64(h.Windows), float64(p.Positions(h))) > limit {
			return true
		}
	}
	return false
}

// relieve takes all the windows off the instances that would overflow, for to
// take only some would leave one more instance to send every event to.
func (s *auto) relieve(f *flow, p *Partition, curve cost.Curve) []Move {
	s.sync(f, p)
	var full []int
	for i := range f.members {
		if m := &f.members[i]; m.windows > 0 && !s.holds(f, m, curve, 0) {
			m.retired, full = true, append(full, m.instance)
		}
	}
	if full == nil {
		return nil
	}
	able := func(m *member) bool {
		return !slices.Contains(full, m.instance) && s.holds(f, m, curve, 1)
	}
	s.widen(f, s.costs.Costliest(p.Rule), able)
	var moves []Move
	leaving := slices.Clone(full)
	for w := p.Newest; w != nil && len(leaving) > 0; w = w.Older {
		i := slices.Index(leaving, w.Instance)
		if i < 0 {
			continue
		}
		if to := s.refuge(f, w.Instance, curve, able); to != nil {
			moves = f.move(moves, w, to)
		} else {
			leaving = slices.Delete(leaving, i, i+1)
		}
	}
	for _, instance := range full {
		if m := f.member(instance); m.windows > 0 && m.retired {
			s.enlist(f, instance) // there is no better place, so it is needed
		}
	}
	return moves
}

// refuge returns where one of an instance's windows should go, or nil if it should stay.
func (s *auto) refuge(f *flow, instance int, curve cost.Curve, able func(*member) bool) *member {
	if to := s.leastFilled(f, curve, able); to != nil {
		return to
	}
	if m, found := s.recruit(f, able); found {
		return s.enlist(f, m.instance)
	}
	return s.leastLate(f, instance, curve)
}

// leastLate returns the member on which one of an instance's windows would be
// least late, when none has room. It is nil if that is the instance itself, or
// if all are so far behind that moves would only add to the load.
func (s *auto) leastLate(f *flow, instance int, curve cost.Curve) *member {
	own := f.member(instance)
	best, least := -1, min(s.expect(instance, curve, own.windows, own.positions), 2*s.timing.bound)
	for i := range s.board.candidates(&s.cursor) {
		var windows, positions float64
		if m := f.member(i); m != nil {
			windows, positions = m.windows, m.positions
		}
		if latency := s.expect(i, curve, windows+1, positions); latency < least {
			best, least = i, latency
		}
	}
	if best < 0 {
		return nil
	}
	return s.join(f, best)
}

// move adds a window to the moves, and to the accounts of both members.
func (f *flow) move(moves []Move, w *Window, to *member) []Move {
	rows := float64(w.Partition.Rows - w.Start)
	if from := f.member(w.Instance); from != nil {
		from.windows, from.positions = from.windows-1, from.positions-rows
	}
	to.windows, to.positions, to.youngest = to.windows+1, to.positions+rows, max(to.youngest, seconds(w.Due))
	f.mostWindows = max(f.mostWindows, to.windows)
	i := slices.IndexFunc(moves, func(m Move) bool { return m.To == to.instance })
	if i < 0 {
		i, moves = len(moves), append(moves, Move{To: to.instance})
	}
	moves[i].Windows = append(moves[i].Windows, w)
	return moves
}

// gather brings the windows of a retired member to the team, if their openers
// are clearly fewer copies than the events that it would still get.
func (s *auto) gather(f *flow, p *Partition, curve cost.Curve) []Move {
	scope, _ := s.scope(p.Rule)
	toCome := func(opened float64) float64 { return f.rows * max(opened+scope-s.now, 0) }
	i := slices.IndexFunc(f.members, func(m member) bool {
		return m.retired && m.windows > 0 && toCome(m.youngest) > 1.5*m.windows && (s.costs.Tried(m.instance) || !f.heavy)
	})
	if i < 0 || p.Rows < scoutRows {
		return nil
	}
	from := f.members[i].instance
	able := func(m *member) bool {
		return s.wait(m.instance) < s.timing.usable/4 && s.holds(f, m, curve, 1)
	}
	if s.leastFilled(f, curve, able) == nil {
		return nil
	}
	var moves []Move
	for w := p.Newest; w != nil && toCome(seconds(w.Due)) > 1; w = w.Older {
		if w.Instance != from {
			continue
		}
		to := s.leastFilled(f, curve, able)
		if to == nil {
			break
		}
		moves = f.move(moves, w, to)
	}
	return moves
}

// scoutRows is how long a run's first windows are kept apart, until the common types of event have been measured.
const scoutRows = 16

// scout gives one window to each instance that a flow may have to flee to, so
// that a slow one is known for that before it gets them all. It also spreads
// the first windows of a run, when nothing is known of costs.
func (s *auto) scout(f *flow, p *Partition) *member {
	starting := p.Rows < scoutRows && !s.board.Rules[p.Rule].Keyed
	if !f.movable || !f.heavy && !starting || s.scouted == len(s.hosts) {
		return nil
	}
	for size, _ := f.team(); s.scouted < min(len(s.hosts), maxCandidates*int(size)); {
		instance := s.scouted
		if s.scouted++; !s.costs.Tried(instance) && !s.board.Instances[instance].Down && f.member(instance) == nil {
			return s.join(f, instance)
		}
	}
	return nil
}
