package schedule

import "math"

// flow is what auto knows of a partition.
type flow struct {
	movable bool // its windows move for the price of their openers
	heavy   bool // it takes much of an instance

	// Recent arrivals a second: all, those that open a window, and all weighted
	// by their cost as a share of the costliest type's.
	rows, opens, work float64
	last              float64
	bursts            *bursts // nil for a key that has never been heavy

	// The forecast: its windows, and the rows that they will hold in all.
	windows, positions float64

	members     []member
	demand      float64 // the instances that it needs, as booked
	sinceReview int     // arrivals
	placed      float64 // windows, since the review
	shareStep   float64 // what one of those adds to a member's share
	cursor      int

	leastRoom, mostWindows, slowest float64 // of any member, as of the review
}

func (s *auto) flow(p *Partition) *flow {
	f, _ := p.Memo.(*flow)
	if f == nil {
		rule := &s.board.Rules[p.Rule]
		// Saved input is held back before it overflows, so there a team must grow with its load.
		f = &flow{movable: rule.OpenerOnly && s.board.TwoWay && !s.board.Saved, last: s.now}
		if !rule.Keyed {
			f.bursts = new(bursts)
		}
		p.Memo = f
	}
	return f
}

// arrive updates a flow's rates and bursts.
func (s *auto) arrive(f *flow, rule int, weight float64, opens bool) {
	now, memory, bound := s.now, s.memory(rule), s.timing.bound
	if now > f.last {
		keep := math.Exp((f.last - now) / memory)
		f.rows, f.opens, f.work, f.last = f.rows*keep, f.opens*keep, f.work*keep, now
	}
	f.rows += 1 / memory
	f.work += weight / memory
	if opens {
		f.opens += 1 / memory
	}
	if f.bursts != nil && f.bursts.arrive(weight, f.work*bound) {
		// The more windows an overflow would move, the rarer it must be, and the longer it takes to tell.
		f.bursts.run(now/bound, max(shortMemory, 4*f.windows), s.timing.usable/s.poisson(f, 1))
	}
}

// scope returns the mean life of a rule's windows, and its variance.
func (s *auto) scope(rule int) (mean, variance float64) {
	if known := &s.scopes[rule]; known.weight > 0 {
		return known.mean, known.variance
	}
	return s.board.firstScope(rule, duration(s.now-s.began)), 0
}

// memory returns how far back a rule's rates reach: about as far as a placement reaches ahead.
func (s *auto) memory(rule int) float64 {
	scope, _ := s.scope(rule)
	return max(min(max(scope, 16*s.timing.bound), (s.now-s.began)/2), s.timing.bound/4)
}

// forecast sets the load to plan for. Windows only close, so their number is at
// its peak now. But they fill with rows, until they hold what the present rates give them.
func (s *auto) forecast(f *flow, p *Partition, opens bool) {
	f.windows, f.positions = float64(p.Windows), 0
	if opens {
		f.windows++
	}
	for i := range f.members {
		f.positions += f.members[i].positions
	}
	scope, variance := s.scope(p.Rule)
	f.positions = max(f.positions, f.opens*f.rows*(scope*scope+variance)/2)
}
