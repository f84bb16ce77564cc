package study

import (
	"github.com/cep/cep/lib/internal/model/sim"
	"github.com/cep/cep/lib/internal/policy/schedule"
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

// Plan returns the run on the fewest instances, up to most, that keeps the bound, or nil if none
// does; and all the runs that it took to find out, by their instances. If c names no scheduler,
// a number of instances will do if auto or round-robin keeps the bound on them.
//
// One more instance can do worse than one fewer, so Plan tries each number in turn.
// It starts from a number below which no scheduler could keep the bound.
func Plan(w *sim.Workload, c sim.Config, most int) (best *sim.Result, runs []*sim.Result, err error) {
	schedulers := []string{c.Scheduler}
	if c.Scheduler == "" {
		schedulers = []string{schedule.Default, "round-robin"}
	}
	for c.Instances = w.Floor(c.Options.Bound-c.Delay, Tolerance, most); c.Instances <= most; c.Instances++ {
		for _, c.Scheduler = range schedulers {
			r, err := sim.Run(w, c)
			if err != nil {
				return nil, nil, err
			}
			if runs = append(runs, r); Keeps(r) {
				return r, runs, nil
			}
		}
	}
	return nil, runs, nil
}
