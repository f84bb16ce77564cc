package schedule

import (
	"math"

	"github.com/cep/cep/lib/internal/policy/cost"
)

// choose returns the member for a new window. served says that s.served gets its opener anyway.
func (s *auto) choose(f *flow, p *Partition, served bool) *member {
	curve := s.costs.Costliest(p.Rule)
	best := s.leastFilled(f, curve, anyMember)
	switch {
	case best == nil:
		home := s.home(served)
		s.enlist(f, home)
		s.review(f, p, true)
		best = f.member(home)
	case !f.movable && best.windows > 0 && curve.At(best.windows+1, best.positions) > best.capacity*overfill:
		// The team has room in all, but no member for one more whole window.
		if m, found := s.recruit(f, func(m *member) bool { return curve.At(m.windows+1, m.positions) <= m.capacity }); found {
			best = s.enlist(f, m.instance)
		}
	}
	best.share += f.shareStep
	f.placed++
	return best
}

func anyMember(*member) bool { return true }

// leastFilled returns the able member of the team that is furthest from its
// capacity, or nil. Of a wide team it looks at the next few.
func (s *auto) leastFilled(f *flow, curve cost.Curve, able func(*member) bool) (best *member) {
	least := math.Inf(1)
	for seen := 0; seen < len(f.members) && (seen < maxCandidates || best == nil); seen++ {
		if f.cursor++; f.cursor >= len(f.members) {
			f.cursor = 0
		}
		m := &f.members[f.cursor]
		if m.retired || s.board.Instances[m.instance].Down {
			continue
		}
		fill := curve.At(m.windows+1, f.positions*m.share) / max(m.capacity, 1e-12)
		// A queue has passed long before most windows have, unless they are short, or it is out of hand.
		if wait := s.wait(m.instance) / s.timing.usable; m.windows == 0 || wait > 1 {
			fill += wait * max(fill, 1)
		}
		if (best == nil || fill < least) && able(m) {
			best, least = m, fill
		}
	}
	return best
}

// home returns the first instance for a partition that has none.
func (s *auto) home(served bool) int {
	stress := func(i int) float64 {
		return (s.hosts[i].light + s.hosts[i].heavy + s.wait(i)/s.timing.usable/4) * s.costs.Slowness(i)
	}
	if served && !s.board.Instances[s.served].Down && stress(s.served) < 0.5 {
		return s.served
	}
	best, least := -1, 0.0
	for i := range s.board.candidates(&s.cursor) {
		// The number of windows decides while costs are unknown or slight.
		score := stress(i) + 0.01*float64(s.board.Instances[i].Windows*len(s.hosts))/float64(s.board.Open+1)
		if best < 0 || score < least {
			best, least = i, score
		}
	}
	return best
}
