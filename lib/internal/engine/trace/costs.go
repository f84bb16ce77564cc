package trace

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/cep/cep/lib/internal/policy/cost"
	"github.com/cep/cep/lib/internal/policy/latency"
)

// Costs is what all the samples of a trace say.
type Costs struct {
	Curves   []latency.TypeCurve // for an instance of the usual speed
	Slowness []float64           // by instance

	byType cost.ByType[cost.Curve]
}

// Costs fits a curve to each type that was measured.
func (t *Trace) Costs() (*Costs, error) {
	var samples []*Copy
	for i := range t.Copies {
		if c := &t.Copies[i]; c.Cost > 0 && !c.Replay {
			samples = append(samples, c)
		}
	}
	switch {
	case len(samples) > 0:
	case t.TwoWay:
		return nil, errors.New("the trace holds no costs; record a longer run")
	default:
		return nil, errors.New("the trace is of one-way lanes, so the costs are in the operators' results; give those files after it")
	}
	// Hosts are compared under the same loads only if their samples come in the order of the run.
	slices.SortStableFunc(samples, func(a, b *Copy) int { return cmp.Compare(a.Seq, b.Seq) })
	costs := &Costs{Slowness: t.slowness(samples)}
	type sums struct {
		fit                   cost.Fit
		n, windows, positions float64
	}
	var types cost.ByType[sums]
	for _, c := range samples {
		s := types.At(c.Type)
		s.fit.Add(float64(c.Windows), float64(c.Positions), c.Cost.Seconds()/costs.Slowness[c.Instance], 1)
		s.n, s.windows, s.positions = s.n+1, s.windows+float64(c.Windows), s.positions+float64(c.Positions)
	}
	for id, s := range types.All() {
		curve, n := s.fit.Curve(), s.n
		costs.Curves = append(costs.Curves, latency.TypeCurve{Type: id, Curve: curve, Windows: s.windows / n, Positions: s.positions / n})
		*costs.byType.At(id) = curve
	}
	// Every type gets its place now, so that Curve only reads, and simulations can share it.
	for i := range t.Arrivals {
		costs.byType.At(t.Arrivals[i].Type)
	}
	for i := range t.Copies {
		costs.byType.At(t.Copies[i].Type)
	}
	return costs, nil
}

// slowness returns each instance's costs as a multiple of the median instance's.
func (t *Trace) slowness(samples []*Copy) []float64 {
	learner := cost.NewLearner(len(t.Rules))
	for _, c := range samples {
		learner.Observe(c.Instance, c.Type, float64(c.Windows), float64(c.Positions), c.Cost.Seconds())
	}
	var tried []float64
	for i := range t.Instances {
		if learner.Tried(i) {
			tried = append(tried, learner.Slowness(i))
		}
	}
	slices.Sort(tried)
	slowness := slices.Repeat([]float64{1}, t.Instances)
	for i := range slowness {
		if !learner.Tried(i) {
			continue
		}
		// A smaller difference is within what the estimate wanders.
		if factor := learner.Slowness(i) / tried[(len(tried)-1)/2]; factor > 1.25 || factor < 0.8 {
			slowness[i] = factor
		}
	}
	return slowness
}

// Curve returns a type's curve, which is zero if it was never measured.
func (c *Costs) Curve(t cost.Type) cost.Curve { return *c.byType.At(t) }

// Delay returns what the links added to a latency: the median among the copies
// that found their instance idle. It reports false if none was measured.
func (t *Trace) Delay() (time.Duration, bool) {
	var delays []time.Duration
	idleFrom := make([]time.Duration, t.Instances)
	for i := range t.Copies {
		c := &t.Copies[i]
		if t.TwoWay && c.Cost > 0 && c.Due >= idleFrom[c.Instance] {
			delays = append(delays, max(c.Latency-c.Cost, 0))
		}
		idleFrom[c.Instance] = c.Due + c.Latency
	}
	if len(delays) == 0 {
		return 0, false
	}
	slices.Sort(delays)
	return delays[len(delays)/2], true
}
