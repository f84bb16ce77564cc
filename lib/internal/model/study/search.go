package study

import (
	"cmp"
	"slices"

	"github.com/cep/cep/lib/internal/model/sim"
)

// Tolerance is the share of copies that may pass a bound that counts as kept.
const Tolerance = 1e-4

// Keeps reports whether a run kept its bound.
func Keeps(r *sim.Result) bool { return r.OverBound != nil && *r.OverBound <= Tolerance }

// RecommendAlpha returns the largest α, in hundredths, with which the paper's
// controller keeps the bound, and that run. It bisects, as a larger α is bolder.
// If even 0 does not keep it, α is nil and the run is that of 0.
func RecommendAlpha(w *sim.Workload, c sim.Config) (*float64, *sim.Result, error) {
	c.Scheduler = "model"
	var best *float64
	var bestRun *sim.Result
	for low, high := -1, 101; high-low > 1; {
		middle := (low + high) / 2
		c.Options.Alpha = new(float64(middle) / 100)
		r, err := sim.Run(w, c)
		switch {
		case err != nil:
			return nil, nil, err
		case Keeps(r):
			low, best, bestRun = middle, c.Options.Alpha, r
		default:
			if high = middle; best == nil {
				bestRun = r
			}
		}
	}
	return best, bestRun, nil
}

// Plan returns the fewest instances, up to most, that keep the bound, or 0 if
// those do not; and the runs that it took to find out, by their instances.
func Plan(w *sim.Workload, c sim.Config, most int) (fewest int, runs []*sim.Result, err error) {
	for low := 0; low < most && fewest != low+1; {
		if c.Instances = min(max(2*low, 1), most); fewest > 0 {
			c.Instances = (low + fewest) / 2
		}
		r, err := sim.Run(w, c)
		if err != nil {
			return 0, nil, err
		}
		if runs = append(runs, r); Keeps(r) {
			fewest = c.Instances
		} else {
			low = c.Instances
		}
	}
	slices.SortFunc(runs, func(a, b *sim.Result) int { return cmp.Compare(len(a.Instances), len(b.Instances)) })
	return fewest, runs, nil
}
