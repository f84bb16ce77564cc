package study

import (
	"math"
	"testing"
	"time"

	"github.com/cep/cep/lib/internal/model/sim"
	"github.com/cep/cep/lib/internal/policy/latency"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func faces(scheduler string) (*sim.Workload, sim.Config) {
	return must(sim.Reference("faces", 7, 20*time.Minute, 0)), sim.Config{
		Scheduler: scheduler, Instances: 8, Delay: sim.DefaultDelay,
		Options: schedule.Options{Bound: time.Second, Bins: schedule.DefaultBins, Monitor: schedule.DefaultMonitor},
	}
}

func check(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	if !(math.Abs(got-want) <= share*math.Abs(want)) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestARunShowsItsWorkload(t *testing.T) {
	w, c := faces("batch:8")
	c.Record = true
	result := must(sim.Run(w, c))
	r := must(NewJob(must(result.Trace())))

	p := r.Parameters(c.Options)
	check(t, "scope", p.Scope, 10, 0)
	check(t, "shift", p.Shift, 1, 0.1)
	check(t, "gap", latency.Mean(p.Arrivals), 1.0/3, 0.1)
	for _, curve := range p.Curves {
		check(t, "cost", curve.PerWindow, map[uint64]float64{1: 10e-6, 2: 30e-3}[curve.Steps], 0.02)
	}

	summary := r.Summarize(c.Options.Bound)
	check(t, "copies", summary.CopiesPerEvent, result.CopiesPerEvent, 1e-9)
	check(t, "over the bound", *summary.OverBound, *result.OverBound, 1e-9)
	check(t, "p99", *summary.LatencyP99, *result.LatencyP99, 0.01)

	open, peak := 0.0, 0.0
	for _, m := range r.Timeline(20) {
		peak = max(peak, *m.LatencyMax)
		for _, windows := range m.Windows {
			open += windows / 20
		}
	}
	check(t, "open windows", open, 10/p.Shift, 0.02)
	check(t, "peak", peak, *result.LatencyMax, 1e-4)

	mean := r.Batches(c.Options, p.Heuristic).Mean
	check(t, "overlap", mean.Predicted.Overlap, mean.Measured.Overlap, 0.2)
	check(t, "Γ⁻", mean.Predicted.Growth, mean.Measured.Growth, 0.5)
	check(t, "Γ⁺", mean.Predicted.Relief, mean.Measured.Relief, 0.2)
}

func TestRecommendedAlphaIsAtTheEdge(t *testing.T) {
	w, c := faces("model")
	c.Options.Bound = 2 * time.Second
	alpha, run, err := RecommendAlpha(w, c)
	if err != nil || alpha == nil || !Keeps(run) {
		t.Fatal(alpha, err)
	}
	if c.Options.Alpha = new(*alpha + 0.01); Keeps(must(sim.Run(w, c))) {
		t.Errorf("an α above %v keeps the bound too", *alpha)
	}
	c.Instances = 1
	if alpha, run, _ := RecommendAlpha(w, c); alpha != nil || Keeps(run) {
		t.Error("an α for too few instances")
	}
}

func TestPlanFindsTheFewest(t *testing.T) {
	w, c := faces("round-robin")
	best, _, err := Plan(w, c, 16)
	if err != nil || best == nil || len(best.Instances) < 2 {
		t.Fatal(best, err)
	}
	fewest := len(best.Instances)
	for c.Instances = 1; c.Instances <= fewest; c.Instances++ {
		if keeps := Keeps(must(sim.Run(w, c))); keeps != (c.Instances == fewest) {
			t.Errorf("planned %d, but %d keep the bound: %v", fewest, c.Instances, keeps)
		}
	}
	if none, runs, _ := Plan(w, c, fewest-1); none != nil || len(runs[len(runs)-1].Instances) != fewest-1 {
		t.Errorf("planned %v of at most %d", none, fewest-1)
	}
}

func TestPlanSkipsNoNumberThatWouldDo(t *testing.T) {
	for seed := range int64(6) {
		w := must(sim.Reference("random", 500+seed, 2*time.Minute, 0))
		c := sim.Config{Delay: sim.DefaultDelay, Options: schedule.Options{Bound: sim.RandomBound}}
		best, _, err := Plan(w, c, 32)
		if err != nil || best == nil {
			t.Fatalf("%s: %v, %v", w.About, best, err)
		}
		for c.Instances = 1; c.Instances < len(best.Instances); c.Instances++ {
			for _, c.Scheduler = range []string{"auto", "round-robin"} {
				if Keeps(must(sim.Run(w, c))) {
					t.Errorf("%s: planned %d, but %s needs only %d", w.About, len(best.Instances), c.Scheduler, c.Instances)
				}
			}
		}
	}
}
