package schedule

import (
	"slices"

	"github.com/cep/cep/lib/internal/cost"
)

// Only windows that are no more than their opener are moved. Any other needs a
// replay that takes as long as the window has taken so far, and so comes too late.

// holds reports whether an instance would keep the bound for the event at hand,
// with so many windows. Of one that it shares, a heavy flow leaves the others their room.
func (s *auto) holds(f *flow, m *member, curve cost.Curve, windows, positions float64) bool {
	limit := s.timing.usable
	if f.heavy {
		limit *= max(m.room, 0.5)
	}
	return s.wait(m.instance)+curve.At(windows, positions)*s.costs.Slowness(m.instance) <= limit
}

// overflows reports whether the event at hand would take a holder past the bound.
func (s *auto) overflows(f *flow, p *Partition, curve cost.Curve) bool {
	if f.sinceReview > 0 {
		s.sync(f, p)
	}
	for i := range f.members {
		if m := &f.members[i]; m.windows > 0 && !s.holds(f, m, curve, m.windows, m.positions) {
			return true
		}
	}
	return false
}

// relieve takes all the windows off the instances that would overflow, for to
// take only some would leave one more instance to send every event to.
// Windows stay where no other instance has room for them.
func (s *auto) relieve(f *flow, p *Partition, curve cost.Curve) []Move {
	var full []int
	for i := range f.members {
		if m := &f.members[i]; m.windows > 0 && !s.holds(f, m, curve, m.windows, m.positions) {
			m.retired, full = true, append(full, m.instance)
		}
	}
	able := func(m *member) bool {
		return !slices.Contains(full, m.instance) && s.holds(f, m, curve, m.windows+1, m.positions)
	}
	s.widen(f, s.costs.Costliest(p.Rule), able)
	var moves []Move
	for w := p.Newest; w != nil; w = w.Older {
		if !slices.Contains(full, w.Instance) {
			continue
		}
		to := s.leastFilled(f, curve, able)
		if to == nil {
			m, found := s.recruit(f, able)
			if !found {
				break
			}
			to = s.enlist(f, m.instance)
		}
		moves = f.move(moves, w, to)
	}
	if size, _ := f.team(); size == 0 {
		for _, instance := range full {
			s.enlist(f, instance)
		}
	}
	return moves
}

// move adds a window to the moves, and to the accounts of both members.
func (f *flow) move(moves []Move, w *Window, to *member) []Move {
	rows := float64(w.Partition.Rows - w.Start)
	if from := f.member(w.Instance); from != nil {
		from.windows, from.positions = from.windows-1, from.positions-rows
	}
	to.windows, to.positions, to.youngest = to.windows+1, to.positions+rows, max(to.youngest, w.Due.Seconds())
	i := slices.IndexFunc(moves, func(m Move) bool { return m.To == to.instance })
	if i < 0 {
		i, moves = len(moves), append(moves, Move{To: to.instance})
	}
	moves[i].Windows = append(moves[i].Windows, w)
	return moves
}

// gather brings the windows of a retired member to the team, if their openers
// are fewer copies than the events that it would still get.
func (s *auto) gather(f *flow, p *Partition, curve cost.Curve) []Move {
	scope, _ := s.scope(p.Rule)
	toCome := func(opened float64) float64 { return f.rows * max(opened+scope-s.now, 0) }
	i := slices.IndexFunc(f.members, func(m member) bool {
		return m.retired && m.windows > 0 && toCome(m.youngest) > kGather*m.windows && (s.costs.Tried(m.instance) || !f.heavy)
	})
	if i < 0 {
		return nil
	}
	from := f.members[i].instance
	able := func(m *member) bool {
		return s.wait(m.instance) < s.timing.usable/4 && s.holds(f, m, curve, m.windows+1, m.positions)
	}
	if s.leastFilled(f, curve, able) == nil {
		return nil
	}
	var moves []Move
	for w := p.Newest; w != nil && toCome(w.Due.Seconds()) > 1; w = w.Older {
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

// scout gives one window to each instance that a heavy flow may have to flee
// to, so that a slow one is known for that before it gets them all.
func (s *auto) scout(f *flow) *member {
	if !f.movable || !f.heavy {
		return nil
	}
	for size, _ := f.team(); s.scouted < min(len(s.hosts), maxCandidates*int(size)); {
		instance := s.scouted
		if s.scouted++; !s.costs.Tried(instance) && !s.board.Instances[instance].Down && s.board.Instances[instance].Windows == 0 {
			return s.join(f, instance)
		}
	}
	return nil
}
