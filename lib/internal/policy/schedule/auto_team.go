package schedule

import (
	"math"
	"slices"

	"github.com/cep/cep/lib/internal/policy/cost"
)

// member is an instance that a partition uses. Each gets every event, so a
// further window there costs no copy. Those that are not retired are its team,
// and share its new windows evenly: that loads them less than long batches in
// turn would, for the same copies.
type member struct {
	instance int
	retired  bool // it only finishes the windows that it has

	windows, positions float64 // as on the board
	youngest           float64 // when its newest window opened
	share              float64 // of the recent new windows

	room, capacity, booked float64
}

// A team changes only for a clear reason, since a member that leaves gets copies for a whole window more.
const (
	worthwhile = 0.3  // copies an event
	spare      = 1.05 // the capacity that a smaller team must have, for the load
	overfill   = 1.3  // the load that one member may have, for its capacity
)

// team returns the number of members that take new windows, and their capacity.
func (f *flow) team() (size, capacity float64) {
	for i := range f.members {
		if m := &f.members[i]; !m.retired {
			size++
			capacity += m.capacity
		}
	}
	return size, capacity
}

// sync brings a flow's members up to date with the board, and lets go of those that are done or down.
func (s *auto) sync(f *flow, p *Partition) {
	for i := range f.members {
		m := &f.members[i]
		s.slots[m.instance], m.windows, m.positions = i+1, 0, 0
	}
	for i := range p.Holders {
		h := &p.Holders[i]
		if s.slots[h.Instance] == 0 { // by a fail-over
			s.join(f, h.Instance).youngest = s.now
			s.slots[h.Instance] = len(f.members)
		}
		m := &f.members[s.slots[h.Instance]-1]
		m.windows, m.positions = float64(h.Windows), float64(p.Positions(h))
	}
	gone := func(m member) bool { return m.retired && m.windows == 0 || s.board.Instances[m.instance].Down }
	some := false
	for i := range f.members {
		m := &f.members[i]
		if s.slots[m.instance] = 0; gone(*m) {
			s.release(f, m)
			some = true
		}
	}
	if some {
		f.members = slices.DeleteFunc(f.members, gone)
	}
}

// join returns an instance's member, which is retired if it is new.
func (s *auto) join(f *flow, instance int) *member {
	if m := f.member(instance); m != nil {
		return m
	}
	f.members = append(f.members, s.outsider(f, instance))
	return &f.members[len(f.members)-1]
}

func (s *auto) outsider(f *flow, instance int) member {
	room := s.room(f, instance)
	return member{instance: instance, retired: true, room: room, capacity: s.capacity(f, instance, room)}
}

func (f *flow) member(instance int) *member {
	for i := range f.members {
		if f.members[i].instance == instance {
			return &f.members[i]
		}
	}
	return nil
}

// review fits the team to the forecast.
func (s *auto) review(f *flow, p *Partition, opens bool) {
	f.sinceReview = 0
	s.unbook(f)
	s.sync(f, p)
	s.forecast(f, p, opens)
	curve := s.costs.Costliest(p.Rule)
	whole := curve.At(f.windows, f.positions)
	if f.heavy = whole > s.timing.usable/4 || s.stress(f, whole) > heavyStress; f.heavy && f.bursts == nil {
		f.bursts = new(bursts)
	}
	keep := math.Pow(1-f.shareStep, f.placed)
	f.placed, f.leastRoom, f.mostWindows, f.slowest = 0, 1, 0, 0
	for i := range f.members {
		m := &f.members[i]
		m.room, m.share = s.room(f, m.instance), m.share*keep
		m.capacity, f.leastRoom = s.capacity(f, m.instance, m.room), min(f.leastRoom, m.room)
		f.mostWindows, f.slowest = max(f.mostWindows, m.windows), max(f.slowest, s.costs.Slowness(m.instance))
	}
	if size, _ := f.team(); size > 0 {
		f.shareStep = 1 / (4 * size)
		s.widen(f, curve, anyMember)
		s.narrow(f, curve)
	}
	s.book(f, curve, p.Rule)
}

// price returns what a team costs, in copies an event. Windows that can move
// pay for each overflow with their openers. For the others a team must be able
// to bear the forecast, and one that cannot is the dearer the more it lacks.
func (s *auto) price(f *flow, curve cost.Curve, size, capacity float64) float64 {
	load := curve.At(f.windows, f.positions) + (size-1)*curve.Fixed
	switch {
	case f.movable && f.heavy:
		return size + f.windows*f.bursts.overflowRate(capacity/load)
	case load > capacity:
		return size + 1e9*(2-capacity/load)
	}
	return size
}

// widen adds able instances to the team for as long as that pays.
func (s *auto) widen(f *flow, curve cost.Curve, able func(*member) bool) {
	size, capacity := f.team()
	for {
		price := math.Inf(1)
		if size > 0 {
			price = s.price(f, curve, size, capacity)
		}
		if price <= size+1 {
			return
		}
		m, found := s.recruit(f, able)
		if !found || m.capacity <= curve.Fixed || s.price(f, curve, size+1, capacity+m.capacity) > price-worthwhile {
			return
		}
		s.enlist(f, m.instance)
		size, capacity = size+1, capacity+m.capacity
	}
}

// narrow retires the member that does least, if the rest are clearly better off without it.
func (s *auto) narrow(f *flow, curve cost.Curve) {
	size, capacity := f.team()
	if size < 2 {
		return
	}
	var least *member
	for i := range f.members {
		if m := &f.members[i]; !m.retired && (least == nil || m.capacity*(m.windows+1) < least.capacity*(least.windows+1)) {
			least = m
		}
	}
	if s.price(f, curve, size-1, (capacity-least.capacity)/spare) < s.price(f, curve, size, capacity)-worthwhile {
		least.retired = true
	}
}

// recruit finds the best able instance outside the team: the one with the most
// capacity and the shortest queue, and if it is close, one that gets the events anyway.
func (s *auto) recruit(f *flow, able func(*member) bool) (best member, found bool) {
	most := 0.0
	consider := func(m *member) {
		worth := m.capacity / (1 + s.wait(m.instance)/s.timing.usable)
		if m.windows > 0 {
			worth *= 1.5
		}
		if !f.heavy {
			worth /= 1 + 4*s.hosts[m.instance].heavy
		}
		if f.movable && !s.costs.Tried(m.instance) {
			worth /= 2
		}
		// A place on a crowded instance would only move the trouble, and cost copies.
		if worth > most && m.room > 2*leastRoom && able(m) {
			best, most, found = *m, worth, true
		}
	}
	for i := range f.members {
		m := &f.members[i]
		if s.slots[m.instance] = i + 1; m.retired {
			consider(m)
		}
	}
	if len(f.members) < len(s.hosts) {
		for instance := range s.board.candidates(&s.cursor) {
			if s.slots[instance] == 0 {
				consider(new(s.outsider(f, instance)))
			}
		}
	}
	for i := range f.members {
		s.slots[f.members[i].instance] = 0
	}
	return best, found
}

// enlist puts an instance on the team, with an even share from the start.
func (s *auto) enlist(f *flow, instance int) *member {
	size, _ := f.team()
	for i := range f.members {
		f.members[i].share *= size / (size + 1)
	}
	m := s.join(f, instance)
	m.retired, m.share = false, 1/(size+1)
	return m
}
