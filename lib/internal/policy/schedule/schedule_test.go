package schedule

import (
	"math"
	"math/rand"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cep/cep/lib/internal/policy/cost"
	"github.com/cep/cep/lib/internal/policy/latency"
)

func TestNames(t *testing.T) {
	for name, want := range map[string]string{
		"": "", "auto": "", "batch:7": "", "batch": "needs a number", "batch:0": "needs a number", "batch:x": "needs a number",
		"auto:3": "unknown scheduler", "fast": "auto, model, reactive, batch:N, round-robin",
	} {
		if err := Check(name); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", name, err, want)
		}
	}
}

func TestBatchesTakeTurns(t *testing.T) {
	for name, want := range map[string][]int{"round-robin": {0, 1, 2, 0, 1, 2, 0}, "batch:3": {0, 0, 0, 1, 1, 1, 2}} {
		if got := newDriver(t, name, 3, Rule{}, Options{}).place(7); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func perWindow(d time.Duration) func(*Copy) time.Duration {
	return func(c *Copy) time.Duration { return time.Duration(c.Windows) * d }
}

func TestReactiveLeavesAtAQuarterOfTheBound(t *testing.T) {
	d := newDriver(t, "reactive", 3, Rule{}, Options{Bound: 100 * time.Millisecond})
	d.cost = perWindow(10 * time.Millisecond)
	if got, want := d.place(7), []int{0, 0, 0, 1, 1, 1, 2}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNoPolicyUsesAnInstanceThatIsDown(t *testing.T) {
	for _, name := range Names() {
		for _, o := range []Options{{}, {Bound: 20 * time.Millisecond}} {
			for _, rule := range []Rule{{}, {OpenerOnly: true}, {Keyed: true}} {
				rule.Within = 50 * time.Millisecond
				d := newDriver(t, strings.Replace(name, "N", "5", 1), 4, rule, o)
				d.cost = perWindow(50 * time.Microsecond)
				random := rand.New(rand.NewSource(1))
				for range 100 {
					for i, up := 0, random.Intn(4); i < 4; i++ {
						d.board.Instances[i].Down = i != up && random.Intn(2) == 0
					}
					for _, instance := range d.place(10) {
						if d.board.Instances[instance].Down {
							t.Fatalf("%s, %+v: instance %d is down", name, rule, instance)
						}
					}
				}
			}
		}
	}
}

func oneWay(rule Rule, lanes int) *Board {
	return &Board{Rules: []Rule{rule}, Instances: make([]Instance, lanes), Speed: 1}
}

func TestWithoutFeedbackOrModelItWorksFromBatchesAndSaysSo(t *testing.T) {
	for _, name := range []string{"", "model", "reactive"} {
		d := newDriverOn(t, name, oneWay(Rule{Within: 10 * time.Millisecond}, 3), Options{Bound: time.Second})
		placed := d.place(1000)
		if len(d.warnings) != 1 || !strings.Contains(d.warnings[0], "working from batches") {
			t.Errorf("%q: warnings %q", name, d.warnings)
		}
		if !slices.Contains(placed, 2) || d.copies > 1300 {
			t.Errorf("%q: %d copies of 1000 events, on %v", name, d.copies, slices.Compact(placed))
		}
	}
}

func TestOneWayLanesKeepABoundFromParameters(t *testing.T) {
	// 100 windows are open, so one instance would need 2.5 ms for an event, and has 1 ms.
	const each = 25e-6
	kind := cost.Type{Steps: 1}
	p := &latency.Parameters{Rules: []string{""}, Curves: []latency.TypeCurve{{Type: kind, Curve: cost.Curve{PerWindow: each}}}}
	p.Types = []latency.TypeCosts{{Type: kind, Share: 1, Costs: []latency.Bin{{Weight: 1, Mean: each}}}}
	for name, most := range map[string]float64{"auto": 4, "model": 5} {
		d := newDriverOn(t, name, oneWay(Rule{Within: 100 * time.Millisecond}, 8), Options{Bound: 20 * time.Millisecond, Parameters: p})
		d.place(1000)
		d.copies = 0
		d.place(1000)
		if copies := float64(d.copies) / 1000; copies < 2.5 || copies > most || d.warnings != nil {
			t.Errorf("%s: %.2f copies per event; warnings %q", name, copies, d.warnings)
		}
	}
	if _, err := New("auto", &Board{Rules: make([]Rule, 2)}, Options{Parameters: p}); err == nil {
		t.Error("parameters of other rules were taken")
	}
}

func TestOpenEndedPartitionsStayOnOneLaneUnlessAPolicyIsNamed(t *testing.T) {
	for name, want := range map[string][]int{"": {0, 1, 0, 1, 0, 1}, "batch:2": {0, 0, 1, 1, 2, 2}} {
		d := newDriverOn(t, name, oneWay(Rule{Keyed: true, OpenEnded: true}, 3), Options{})
		d.partitions = newPartitions(2)
		var got []int
		for i := range 6 {
			got = append(got, d.event(time.Millisecond, i%2, 1, true))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", name, got, want)
		}
	}
}

func TestKeysAreSpreadEvenlyAtOneCopy(t *testing.T) {
	for _, o := range []Options{{}, {Bound: time.Second}} {
		d := newDriver(t, "auto", 4, Rule{Keyed: true, Within: time.Second}, o)
		d.partitions = newPartitions(100)
		for i := range 5000 {
			d.event(time.Millisecond, i%100, 1, true)
		}
		for _, instance := range d.board.Instances {
			if instance.Windows < 200 || instance.Windows > 300 || d.copies != 5000 {
				t.Fatalf("bound %v: %d copies of 5000 events, and %+v", o.Bound, d.copies, d.board.Instances)
			}
		}
	}
}

func TestThroughputLeavesOnlyAnInstanceThatIsBehind(t *testing.T) {
	d := newDriver(t, "auto", 2, Rule{Within: 20 * time.Millisecond}, Options{})
	if placed := d.place(500); slices.Contains(placed, 1) || d.Saturated() {
		t.Fatal("it left an instance that keeps up")
	}
	d.board.Instances[0].Queued, d.board.Instances[1].Queued, d.copies = 30_000, 30_000, 0
	batches := len(slices.Compact(d.place(1000)))
	if batches < 15 || d.copies > 1450 || !d.Saturated() {
		t.Errorf("%d batches and %d copies of 1000 events; saturated: %v", batches, d.copies, d.Saturated())
	}
	if clear(d.board.Instances); d.Saturated() {
		t.Error("it holds input back from idle instances")
	}
}

func TestThroughputIsNotMisledByACheapFirstCopy(t *testing.T) {
	d := newDriver(t, "auto", 2, Rule{Within: 10 * time.Millisecond}, Options{})
	d.place(1)
	d.silent, d.board.Instances[0].Queued = true, 100
	if !slices.Contains(d.place(100), 1) {
		t.Error("one instance got everything")
	}
}

func TestOnlySavedInputIsHeldBackForABound(t *testing.T) {
	for _, saved := range []bool{false, true} {
		d := newDriverOn(t, "auto", &Board{Rules: make([]Rule, 1), Instances: make([]Instance, 1), TwoWay: true, Saved: saved}, Options{Bound: time.Second})
		if d.place(100); d.Saturated() {
			t.Errorf("saved %v: input is held back from an idle instance", saved)
		}
		if d.board.Instances[0].Backlog = time.Second; d.Saturated() != saved {
			t.Errorf("saved %v: saturated %v", saved, !saved)
		}
	}
}

func TestBurstsCountOverflows(t *testing.T) {
	// Five events at once, in every second mark: a queue with room for four overflows once in each five.
	for rest, rates := range map[float64]map[float64]float64{0: {1: 0.4, 4: 0.2, 6: 0}, 1: {1: 0.2, 4: 0.2, 6: 0}} {
		var b bursts
		for i := range 1000 {
			if b.arrive(1, 0) {
				b.run(float64(i/5*2), 1, 256, rest)
			}
		}
		for events, want := range rates {
			if got := b.overflowRate(events); math.Abs(got-want) > 0.01 {
				t.Errorf("room for %v, and a rest of %v: got %v, want %v", events, rest, got, want)
			}
		}
	}
}

func TestAnInstanceThatJoinsGetsWorkAndNeededFollowsTheLoad(t *testing.T) {
	// 100 windows are open, so an event takes 2.5 ms, and one comes each millisecond.
	d := newDriver(t, "auto", 1, Rule{Within: 100 * time.Millisecond}, Options{Bound: 50 * time.Millisecond})
	d.cost = perWindow(25 * time.Microsecond)
	if d.place(2000); d.Needed() != 4 {
		t.Errorf("2.5 instances of work need %d", d.Needed())
	}
	d.board.Instances = append(d.board.Instances, make([]Instance, 4)...)
	if d.place(2000); d.used() < 3 {
		t.Errorf("%d of 5 instances have work", d.used())
	}
	d.cost = perWindow(time.Microsecond)
	if d.place(70_000); d.Needed() != 1 || d.used() != 1 {
		t.Errorf("a tenth of an instance of work needs %d, and has %d", d.Needed(), d.used())
	}
}

func TestAutoForgetsLightKeysAndStillKeepsEachOnOneInstance(t *testing.T) {
	const keys = maxFlows + 5000
	d := newDriver(t, "auto", 4, Rule{Keyed: true, Within: time.Hour}, Options{Bound: time.Second})
	d.partitions = newPartitions(keys)
	for i := range 2 * keys {
		d.event(time.Millisecond, i%keys, 1, true)
	}
	flows := slices.DeleteFunc(slices.Clone(d.Scheduler.(*auto).rules[0].flows), func(f *flow) bool { return f == nil })
	if len(flows) > maxFlows || d.copies != 2*keys {
		t.Errorf("%d keys have %d flows, and their %d events %d copies", keys, len(flows), 2*keys, d.copies)
	}
}
