package sim

import (
	"fmt"
	"math"
	"math/rand"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/trace"
	"github.com/cep/cep/lib/internal/policy/cost"
	"github.com/cep/cep/lib/internal/policy/emulate"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

func workload(t *testing.T, name string, length time.Duration) *Workload {
	t.Helper()
	w, err := Reference(name, 7, length, 0)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func config(scheduler string, instances int, bound time.Duration) Config {
	return Config{Scheduler: scheduler, Instances: instances, Delay: DefaultDelay, Options: schedule.Options{Bound: bound}}
}

func run(t *testing.T, w *Workload, c Config) *Result {
	t.Helper()
	r, err := Run(w, c)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// made returns events at these milliseconds, which all open a window, and cost 10 ms in each.
func made(rule schedule.Rule, milliseconds ...int) *Workload {
	w := &Workload{Rules: []schedule.Rule{rule}, Speed: 1}
	w.Cost = func(_ int, load emulate.Load) time.Duration {
		return time.Duration(load.Windows) * 10 * time.Millisecond
	}
	for i, ms := range milliseconds {
		due := time.Duration(ms) * time.Millisecond
		w.Arrivals = append(w.Arrivals, trace.Arrival{At: event.Point{Time: int64(due), Seq: uint64(i + 1)}, Due: due, Type: cost.Type{Steps: 1}, Opens: true})
	}
	return w
}

func TestQueuesByHand(t *testing.T) {
	w := made(schedule.Rule{Within: 100 * time.Millisecond}, 0, 5, 10, 105)
	c := config("batch:2", 2, 40*time.Millisecond)
	c.Record = true
	r := run(t, w, c)
	recorded, err := r.Trace()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range recorded.Copies {
		got = append(got, fmt.Sprintf("%d on %d: %v", c.Seq, c.Instance, c.Latency))
	}
	want := []string{"1 on 0: 15ms", "3 on 1: 15ms", "2 on 0: 30ms", "3 on 0: 45ms", "4 on 1: 25ms"}
	if !slices.Equal(got, want) || r.CopiesPerEvent != 1.25 || *r.OverBound != 0.2 {
		t.Errorf("got %q, %v copies, %v over", got, r.CopiesPerEvent, *r.OverBound)
	}
}

// However windows are placed, each event costs the same in each of them.
func TestWorkIsTheSameUnderEveryScheduler(t *testing.T) {
	w := workload(t, "traffic", 10*time.Minute)
	work := func(scheduler string) (sum time.Duration) {
		c := config(scheduler, 4, 7*time.Millisecond)
		c.Record = true
		recorded, _ := run(t, w, c).Trace()
		for _, c := range recorded.Copies {
			sum += c.Cost
		}
		return sum
	}
	var want time.Duration
	for opener, end := range w.ends() {
		for i, vehicles := opener, 0; i < end && w.Arrivals[opener].Opens; i++ {
			if want += time.Microsecond; w.Arrivals[i].Opens {
				vehicles++
			} else {
				want += time.Duration(vehicles) * 1875
			}
		}
	}
	for _, scheduler := range []string{"round-robin", "batch:20", "model", Clairvoyant} {
		if got := work(scheduler); got != want {
			t.Errorf("%s: %v of work, want %v", scheduler, got, want)
		}
	}
	// The windows of one hand-over are costed at their mean age.
	if got := work("auto"); math.Abs(float64(got)/float64(want)-1) > 1e-3 {
		t.Errorf("auto: %v of work, want %v", got, want)
	}
}

func TestAutoKeepsTheBoundNearClairvoyant(t *testing.T) {
	for _, c := range []struct {
		name          string
		length, bound time.Duration
		slowness      []float64
	}{
		{"traffic", 55 * time.Minute, time.Second, nil},
		{"faces", 20 * time.Minute, 750 * time.Millisecond, nil},
		{"faces-surge", 20 * time.Minute, 1500 * time.Millisecond, nil},
		{"faces-surge", 20 * time.Minute, 1500 * time.Millisecond, []float64{3}},
		{"hot-key", 7 * time.Minute, time.Second, nil},
	} {
		t.Run(fmt.Sprint(c.name, c.slowness), func(t *testing.T) {
			t.Parallel()
			w := workload(t, c.name, c.length)
			w.Slowness = c.slowness
			auto, best := run(t, w, config("auto", 8, c.bound)), run(t, w, config(Clairvoyant, 8, c.bound))
			if *best.OverBound > 0 || *auto.OverBound > 1e-4 || auto.CopiesPerEvent > 1.3*best.CopiesPerEvent {
				t.Errorf("auto: %.2f copies, %v over; clairvoyant: %.2f, %v", auto.CopiesPerEvent, *auto.OverBound, best.CopiesPerEvent, *best.OverBound)
			}
			if alone := run(t, w, config("auto", 1, c.bound)); *alone.OverBound < 0.01 {
				t.Errorf("the workload is too light to tell: one instance has %v over", *alone.OverBound)
			}
			if auto.LightCopiesPerEvent > 1.01 {
				t.Errorf("%v copies of the light keys' events", auto.LightCopiesPerEvent)
			}
		})
	}
}

func TestAlphaTradesLatencyForCopies(t *testing.T) {
	w, c := workload(t, "faces", 20*time.Minute), config("model", 8, 1500*time.Millisecond)
	c.Options.Alpha = new(0.0)
	cautious := run(t, w, c)
	c.Options.Alpha = new(0.5)
	bold := run(t, w, c)
	if *cautious.OverBound > 0.001 || cautious.CopiesPerEvent > 5 || *bold.OverBound < 0.01 || bold.CopiesPerEvent > 2 {
		t.Errorf("α 0: %.2f copies, %v over; α 0.5: %.2f, %v", cautious.CopiesPerEvent, *cautious.OverBound, bold.CopiesPerEvent, *bold.OverBound)
	}
}

func warnings(t *testing.T, w *Workload, c Config) (said []string, r *Result) {
	c.Options.Warn = func(format string, a ...any) { said = append(said, fmt.Sprintf(format, a...)) }
	r = run(t, w, c)
	return said, r
}

func TestOverloadIsToldOnceWithEnoughInstances(t *testing.T) {
	var poisson []int
	for random, ms := rand.New(rand.NewSource(1)), 0.0; ms < 60_000; ms += 40 * random.ExpFloat64() {
		poisson = append(poisson, int(ms))
	}
	for name, w := range map[string]*Workload{
		"faces": workload(t, "faces", 5*time.Minute), "fixed": made(schedule.Rule{Within: time.Second}, poisson...),
		"short": made(schedule.Rule{Within: 150 * time.Millisecond}, poisson...),
	} {
		said, _ := warnings(t, w, config("auto", 1, 750*time.Millisecond))
		asked := regexp.MustCompile(`about (\d+) would keep it`).FindStringSubmatch(strings.Join(said, "\n"))
		if len(said) != 1 || asked == nil {
			t.Errorf("%s: %q", name, said)
			continue
		}
		n, _ := strconv.Atoi(asked[1])
		if said, r := warnings(t, w, config("auto", n, 750*time.Millisecond)); said != nil || *r.OverBound > 0.001 {
			t.Errorf("%s: %d instances leave %v over, and say %q", name, n, *r.OverBound, said)
		}
		if r := run(t, w, config("auto", max(n/3, 1), 750*time.Millisecond)); *r.OverBound == 0 {
			t.Errorf("%s: a third of the %d instances would do", name, n)
		}
	}
	said, _ := warnings(t, workload(t, "faces", time.Minute), config("auto", 64, 20*time.Millisecond))
	if len(said) != 1 || !strings.Contains(said[0], "any number of instances") {
		t.Errorf("a bound below one event's cost: %q", said)
	}
}

func TestRulesThatShareEventsShareAnInstance(t *testing.T) {
	w := made(schedule.Rule{Within: time.Second}, 0, 500, 1000, 1500, 2000)
	w.Rules = append(w.Rules, w.Rules[0])
	var both []trace.Arrival
	for _, a := range w.Arrivals {
		second := a
		second.Rule = 1
		both = append(both, a, second)
	}
	w.Arrivals = both
	if r := run(t, w, config("auto", 4, time.Second)); r.CopiesPerEvent != 1 || r.Windows != 10 {
		t.Errorf("%v copies per event, %d windows", r.CopiesPerEvent, r.Windows)
	}
}

func TestRunsRepeat(t *testing.T) {
	c := config("auto", 8, time.Second)
	c.Record = true
	if a, b := run(t, workload(t, "faces-surge", 11*time.Minute), c), run(t, workload(t, "faces-surge", 11*time.Minute), c); !reflect.DeepEqual(a, b) {
		t.Error("two runs differ")
	}
}

// A trace of one scheduler must tell what another would have done.
func TestATraceStandsForItsWorkload(t *testing.T) {
	for name, bound := range map[string]time.Duration{"traffic": 50 * time.Millisecond, "faces": time.Second} {
		w, c := workload(t, name, 20*time.Minute), config("round-robin", 4, bound)
		w.Slowness, c.Record = []float64{1, 2}, true
		recorded, _ := run(t, w, c).Trace()
		if delay, _ := recorded.Delay(); delay != DefaultDelay {
			t.Errorf("%s: the delay is %v", name, delay)
		}
		replayed, retimed, err := FromTrace(recorded)
		if err != nil || retimed {
			t.Fatal(err, retimed)
		}
		want, got := run(t, w, config("batch:12", 4, bound)), run(t, replayed, config("batch:12", 4, bound))
		if got.Copies != want.Copies || math.Abs(*got.LatencyP99 / *want.LatencyP99 - 1) > 0.1 {
			t.Errorf("%s: %d copies and a p99 of %v, want %d and %v", name, got.Copies, *got.LatencyP99, want.Copies, *want.LatencyP99)
		}
	}
}
