package schedule

import (
	"math"

	"github.com/cep/cep/lib/internal/policy/cost"
)

// A partition's stress on an instance is the share of it that must be kept for
// the partition so that the bound holds: its mean load, and more the larger and
// burstier its events are. Stresses add up, and an instance bears a sum of 1.
//
// For Poisson arrivals of rate λ and cost x it is λ·(e^(ηx) − 1)/η, the
// effective bandwidth at which a queue passes the bound B once in e^(η·(B − x)) events.
// Arrivals that have been seen to come in worse bursts are held to those.

const (
	// tail is η·(B − x). Only the costly events at the busiest times run this risk.
	tail = 9

	// heavyStress is where a partition starts to count as heavy.
	heavyStress = 1.0 / 16

	// leastRoom is what a heavy partition counts on having of an instance, however booked that is.
	leastRoom = 0.05
)

// stress returns a flow's stress where its costliest event takes x.
func (s *auto) stress(f *flow, x float64) float64 {
	decay := s.decay(x)
	return max(f.work*math.Expm1(min(decay*x, tail))/decay, x*f.bursts.worst()/s.timing.usable)
}

// bearable is the inverse of stress: the highest cost that fits in a share of an instance.
func (s *auto) bearable(f *flow, room float64) float64 {
	x := s.poisson(f, room)
	if burst := f.bursts.worst(); burst > 0 {
		x = min(x, room*s.timing.usable/burst)
	}
	return x
}

// poisson is bearable by chance alone. η depends on the answer, but little, so two rounds do.
func (s *auto) poisson(f *flow, room float64) (x float64) {
	for range 2 {
		decay := s.decay(x)
		x = math.Log1p(decay*room/max(f.work, 1e-9)) / decay
	}
	return min(x, s.timing.usable/2)
}

// decay returns η.
func (s *auto) decay(x float64) float64 { return tail / max(s.timing.usable-x, s.timing.usable*0.75) }

// room returns the share of an instance that other partitions leave to a flow that has booked none.
func (s *auto) room(f *flow, instance int) float64 {
	h := &s.hosts[instance]
	if f.heavy {
		return max(1-h.light-h.heavy, leastRoom)
	}
	return max(1-h.light, 0)
}

// capacity returns the highest cost, by the curves, that a flow's events may have on an instance.
// For windows that can move away, it is the cost of one event that fills the bound.
func (s *auto) capacity(f *flow, instance int, room float64) float64 {
	if f.movable && f.heavy {
		return room * s.timing.usable / s.costs.Slowness(instance)
	}
	return s.bearable(f, room) / s.costs.Slowness(instance)
}

// book records a flow's stress on each of its members, for other flows to see.
func (s *auto) book(f *flow, curve cost.Curve, rule int) {
	_, total := f.team()
	for i := range f.members {
		m := &f.members[i]
		x := curve.At(m.windows, m.positions)
		switch {
		case !m.retired && total > 0:
			x = curve.At(f.windows*m.capacity/total, f.positions*m.capacity/total)
		case m.retired && !f.heavy:
			continue // it has left, and the next to ask whether to leave must see that
		}
		m.booked = min(s.stress(f, x*s.costs.Slowness(m.instance)), 1)
		*s.hosts[m.instance].ledger(f) += m.booked
	}
	f.demand = s.demand(f, curve, rule)
	s.alarm.demand += f.demand
}

func (s *auto) unbook(f *flow) {
	for i := range f.members {
		s.release(f, &f.members[i])
	}
	s.alarm.demand -= f.demand
	f.demand = 0
}

func (s *auto) release(f *flow, m *member) {
	*s.hosts[m.instance].ledger(f) -= m.booked
	m.booked = 0
}

func (h *host) ledger(f *flow) *float64 {
	if f.heavy {
		return &h.heavy
	}
	return &h.light
}
