package latency

import (
	"cmp"
	"slices"

	"github.com/cep/cep/lib/internal/policy/cost"
)

// Monitor gathers Statistics, period by period. What a period did not see stays as it was.
type Monitor struct {
	bins  int
	last  Statistics
	types cost.ByType[typeTally]

	gaps     reservoir
	sequence []*typeTally // the period's first events, for the heuristic
	previous float64      // when the latest event arrived
	begun    bool
	period
}

type period struct {
	events, opened, closed int
	length, lasted         float64
	reached, open          float64
}

type typeTally struct {
	events int
	costs  reservoir
	bins   []Bin
	costly bool
}

// NewMonitor returns a monitor that sorts samples into so many bins. It starts from earlier statistics, which may be zero.
func NewMonitor(bins int, earlier Statistics) *Monitor {
	m := &Monitor{bins: bins, last: earlier}
	for _, t := range earlier.Types {
		m.types.At(t.Type).bins = t.Costs
	}
	return m
}

// Arrival takes an event, which falls into some of the windows that are open.
func (m *Monitor) Arrival(t cost.Type, at float64, opens bool, reached, open int) {
	if gap := at - m.previous; m.begun && gap >= 0 {
		m.gaps.add(gap)
		m.length += gap
	}
	m.previous, m.begun = at, true
	tally := m.types.At(t)
	tally.events++
	if m.events++; len(m.sequence) < kept {
		m.sequence = append(m.sequence, tally)
	}
	if opens {
		m.opened++
	}
	m.reached += float64(reached)
	m.open += float64(open)
}

// Cost takes what an event cost in one window.
func (m *Monitor) Cost(t cost.Type, seconds float64) { m.types.At(t).costs.add(seconds) }

// Closed takes how long a window was open.
func (m *Monitor) Closed(lasted float64) {
	m.closed++
	m.lasted += lasted
}

// Events returns the arrivals of this period.
func (m *Monitor) Events() int { return m.events }

// Take ends the period.
func (m *Monitor) Take() Statistics {
	s := &m.last
	if bins := m.gaps.take(m.bins); bins != nil {
		s.Arrivals = bins
	}
	if m.closed > 0 {
		s.Scope = m.lasted / float64(m.closed)
	}
	if m.opened > 0 {
		s.Shift = m.length / float64(m.opened)
	}
	if s.Reach = 1; m.open > 0 {
		s.Reach = m.reached / m.open
	}
	if m.events > 0 {
		s.Types = m.takeTypes()
		s.Alpha = m.heuristic()
	}
	m.period, m.sequence = period{}, m.sequence[:0]
	return *s
}

// takeTypes leaves out the types whose cost is not yet known, and shares their events among the rest.
func (m *Monitor) takeTypes() []TypeCosts {
	var types []TypeCosts
	total := 0.0
	for t, tally := range m.types.All() {
		if bins := tally.costs.take(m.bins); bins != nil {
			tally.bins = bins
		}
		if tally.bins != nil && tally.events > 0 {
			types = append(types, TypeCosts{Type: t, Share: float64(tally.events), Costs: tally.bins})
			total += float64(tally.events)
		}
		tally.events, tally.costly = 0, false
	}
	for i := range types {
		types[i].Share /= total
	}
	return types
}

// heuristic returns α = (t − 1) / (2·min(c⁺, c⁻)), where the stream switches t
// times between the costly half of the types and the cheap half (R). With only
// one type nothing is known of their interleaving, and α is the cautious 0.
func (m *Monitor) heuristic() float64 {
	types := slices.Clone(m.last.Types)
	slices.SortStableFunc(types, func(a, b TypeCosts) int { return cmp.Compare(Mean(b.Costs), Mean(a.Costs)) })
	for _, t := range types[:(len(types)+1)/2] {
		m.types.At(t.Type).costly = true
	}
	costly, switches := 0, 0
	for i, tally := range m.sequence {
		if tally.costly {
			costly++
		}
		if i > 0 && tally.costly != m.sequence[i-1].costly {
			switches++
		}
	}
	fewer := min(costly, len(m.sequence)-costly)
	if fewer == 0 {
		return 0
	}
	return float64(switches-1) / float64(2*fewer)
}
