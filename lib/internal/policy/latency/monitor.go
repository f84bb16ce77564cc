package latency

import (
	"github.com/cep/cep/lib/internal/policy/cost"
	"github.com/cep/cep/lib/internal/queue"
)

// Monitor gathers Statistics, period by period. What a period did not see stays as it was.
type Monitor struct {
	bins  int
	last  Statistics
	types cost.ByType[typeTally]

	gaps     reservoir
	recent   queue.Queue[arrival] // the latest events, of this period and earlier ones
	previous float64              // when the latest event arrived
	begun    bool
	period
}

// FewestEvents is what a period needs, however long that takes.
const FewestEvents = 16

type period struct {
	events, opened, closed int
	length, lasted         float64
	reached, open          float64
}

type typeTally struct {
	events int
	costs  reservoir
	bins   []Bin
	dear   float64 // the cost that the heuristic for α assumes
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
	gap := at - m.previous
	if m.begun && gap >= 0 {
		m.gaps.add(gap)
		m.length += gap
	}
	m.previous, m.begun = at, true
	tally := m.types.At(t)
	tally.events++
	m.events++
	if m.recent.Len() == kept {
		m.recent.Drop(1)
	}
	m.recent.Push(arrival{max(gap, 0), float64(reached) / float64(max(open, 1)), tally})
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
	}
	m.period = period{}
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
		tally.events, tally.dear = 0, dear(tally.bins)
	}
	for i := range types {
		types[i].Share /= total
	}
	return types
}
