// Package latency is the model of Mayer, Tariq and Rothermel, "Minimizing
// Communication Overhead in Window-Based Parallel Complex Event Processing"
// (DEBS 2017). What is marked (R) is our reconstruction, for the authors' talk
// does not spell it out. Times are in seconds. It has no clock or I/O.
package latency

import (
	"cmp"
	"slices"

	"github.com/cep/cep/lib/internal/policy/cost"
)

// Statistics describe a period of a job.
type Statistics struct {
	Arrivals []Bin       `json:"arrivals"` // of inter-arrival times (iat)
	Types    []TypeCosts `json:"types"`
	Scope    float64     `json:"scope_s"` // ws: how long a window stays open
	Shift    float64     `json:"shift_s"` // Δ: from one window's opening to the next

	// Reach is the share of the open windows that an event falls into. The paper
	// has one rule and no keys, and so a reach of 1.
	Reach float64 `json:"reach"`
}

// Open returns how many windows are open at once.
func (s *Statistics) Open() int { return int(min(max(s.Scope/max(s.Shift, shortestGap)+0.5, 1), 1e9)) }

// TypeCosts is one type's share of the events, and its cost in one window (λpw).
type TypeCosts struct {
	cost.Type
	Share float64 `json:"share"`
	Costs []Bin   `json:"costs"`
}

// Model predicts the latency that a batch of windows leads to.
type Model struct {
	pairs               []pair
	events              float64 // in one window
	scope, shift, reach float64
	costliest           float64
}

// pair is a share of the events, with a cost in one window and an inter-arrival time.
type pair struct{ share, cost, gap float64 }

// shortestGap stands in for a mean inter-arrival time that was shifted to nothing.
const shortestGap = 1e-9

// NewModel shifts each bin to the safe side by so many of its standard
// deviations, and pairs the costliest events with the shortest gaps (R).
// It returns nil if the statistics lack arrivals or costs.
func NewModel(s *Statistics, deltaArrival, deltaCost float64) *Model {
	var gaps, costs []pair
	meanGap := 0.0
	for _, b := range s.Arrivals {
		gap := max(b.Mean-deltaArrival*b.Deviation, 0)
		gaps = append(gaps, pair{share: b.Weight, gap: gap})
		meanGap += b.Weight * gap
	}
	for _, t := range s.Types {
		for _, b := range t.Costs {
			costs = append(costs, pair{share: t.Share * b.Weight, cost: b.Mean + deltaCost*b.Deviation})
		}
	}
	costs = slices.DeleteFunc(costs, func(p pair) bool { return p.share == 0 })
	if len(gaps) == 0 || len(costs) == 0 {
		return nil
	}
	slices.SortFunc(gaps, func(a, b pair) int { return cmp.Compare(a.gap, b.gap) })
	slices.SortFunc(costs, func(a, b pair) int { return cmp.Compare(b.cost, a.cost) })
	m := &Model{events: s.Scope / max(meanGap, shortestGap), scope: s.Scope, shift: s.Shift, reach: s.Reach, costliest: costs[0].cost}
	for len(gaps) > 0 && len(costs) > 0 {
		share := min(gaps[0].share, costs[0].share)
		m.pairs = append(m.pairs, pair{share, costs[0].cost, gaps[0].gap})
		if gaps[0].share -= share; gaps[0].share <= 0 {
			gaps = gaps[1:]
		}
		if costs[0].share -= share; costs[0].share <= 0 {
			costs = costs[1:]
		}
	}
	return m
}

// Overlap returns θ̄, the mean number of an instance's windows that an event of
// its newest falls into, when it has so many open, that one included (R).
func (m *Model) Overlap(windows int) float64 {
	k := float64(windows)
	closing := 0.0 // the share of the newest window's life in which the older ones close
	if m.scope > 0 {
		closing = min((k-1)*m.shift/m.scope, 1)
	}
	return max(((1-closing)*k+closing*k/2)*m.reach, min(k*m.reach, 1))
}

// Prediction is what a window's events will do to an instance.
type Prediction struct {
	Overlap    float64 // θ̄
	Growth     float64 // Γ⁻, the sum of the gains γ = λp − iat above zero
	Relief     float64 // Γ⁺, the sum of those below
	Processing float64 // λp of the costliest event
}

// Predict looks at the newest of so many windows that are open on one instance.
func (m *Model) Predict(windows int) Prediction {
	p := Prediction{Overlap: m.Overlap(windows)}
	p.Processing = max(p.Overlap, 1) * m.costliest
	for _, pair := range m.pairs {
		if gain := m.events * pair.share * (p.Overlap*pair.cost - pair.gap); gain > 0 {
			p.Growth += gain
		} else {
			p.Relief += gain
		}
	}
	return p
}

// QueuePeak returns λq_max = λq_init + Γ⁻ + α·Γ⁺. Relief cannot undo the queue that is already there.
func (p Prediction) QueuePeak(queue, alpha float64) float64 {
	return queue + max(p.Growth+alpha*p.Relief, 0)
}

// Peak returns the highest latency λo = λq + λp.
func (p Prediction) Peak(queue, alpha float64) float64 {
	return p.QueuePeak(queue, alpha) + p.Processing
}
