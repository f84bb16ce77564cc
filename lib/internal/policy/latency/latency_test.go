package latency

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/cep/cep/lib/internal/policy/cost"
)

func check(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-6*max(math.Abs(want), 1e-3)) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// example has 20 events in a window. Half follow after 0.1 s and half after 0.9 s; a quarter cost 0.1 s, the rest nothing.
func example() *Statistics {
	return &Statistics{
		Arrivals: []Bin{{0.5, 0.9, 0.1}, {0.5, 0.1, 0.1}},
		Types:    []TypeCosts{{Share: 0.75, Costs: []Bin{{1, 0, 0}}}, {Share: 0.25, Costs: []Bin{{1, 0.1, 0.05}}}},
		Scope:    10, Shift: 1, Reach: 1,
	}
}

func TestPrediction(t *testing.T) {
	p := NewModel(example(), 0, 0).Predict(5)
	check(t, "overlap", p.Overlap, (6*5+4*2.5)/10)
	check(t, "growth", p.Growth, 5*(4*0.1-0.1))
	check(t, "relief", p.Relief, -5*0.1-10*0.9)
	check(t, "queue peak", p.QueuePeak(0.25, 0.1), 0.25+1.5-0.95)
	check(t, "peak", p.Peak(0.25, 0.1), 0.8+0.4)
	check(t, "a peak below the queue that is there", p.QueuePeak(0.25, 1), 0.25)

	shifted := NewModel(example(), 1, 1).Predict(5)
	check(t, "shifted growth", shifted.Growth, 25*0.25*4*0.15)
}

func TestEdges(t *testing.T) {
	check(t, "overlap past the scope", NewModel(example(), 0, 0).Overlap(40), 20)
	if peak := NewModel(example(), 100, 0).Predict(1).Peak(0, 1); !(peak > 1e6) || math.IsInf(peak, 0) {
		t.Errorf("gaps shifted to nothing must give a huge, finite peak: %v", peak)
	}
	if NewModel(&Statistics{}, 0, 0) != nil || NewModel(&Statistics{Arrivals: example().Arrivals}, 0, 0) != nil {
		t.Error("a model without statistics")
	}
}

// watch gives a monitor events a second apart, which cost their digit, and open a window if that is 1.
func watch(m *Monitor, pattern string, times int) Statistics {
	for i, digit := range strings.Repeat(pattern, times) {
		kind := cost.Type{Steps: uint64(digit - '0')}
		m.Arrival(kind, float64(i), digit == '1', 1, 4)
		m.Cost(kind, float64(kind.Steps))
	}
	m.Closed(7)
	return m.Take()
}

func TestMonitor(t *testing.T) {
	m := NewMonitor(4, Statistics{})
	s := watch(m, "1999", 10_000)
	check(t, "scope", s.Scope, 7)
	check(t, "shift", s.Shift, 3.9999)
	check(t, "reach", s.Reach, 0.25)
	check(t, "share", s.Types[1].Share, 0.75)
	if idle := m.Take(); idle.Scope != 7 || !reflect.DeepEqual(idle.Types, s.Types) || !reflect.DeepEqual(idle.Arrivals, []Bin{{1, 1, 0}}) {
		t.Errorf("an empty period lost the statistics: %+v", idle)
	}
}

// Each order has the same bins: 8 events in a window, a second apart, of which half cost 0.5 s in a window.
func TestAlphaFollowsTheOrderOfEvents(t *testing.T) {
	caution := func(order string, bound float64) Caution {
		m := NewMonitor(4, Statistics{})
		for i, digit := range strings.Repeat(order, kept/len(order)) {
			kind := cost.Type{Steps: uint64(digit - '0')}
			m.Arrival(kind, float64(i), true, 8, 8)
			m.Cost(kind, float64(kind.Steps)/2)
		}
		m.Closed(8)
		s := m.Take()
		return m.Heuristic(&s, bound)
	}
	// The batch is 4 windows, so θ̄ = 3.25, Γ⁻ = 2.5 and Γ⁺ = −4, and the costliest event takes 1.625 s.
	if got, want := caution("10", 3), (2.5+1.625-3)/4; math.Abs(got.Alpha-want) > 0.001 || got.MostWindows != 4 {
		t.Errorf("alternating: got %v, want %v", got, want)
	}
	if got := caution("11110000", 3); got != (Caution{0, 2}) {
		t.Errorf("in a row: got %v", got)
	}
	if got := caution("10", 0.1); got.MostWindows != 1 {
		t.Errorf("a bound that one window passes: got %v", got)
	}
	check(t, "no events", NewMonitor(4, Statistics{}).Heuristic(example(), 1).Alpha, 0)
}

func TestBinsOfALongPeriodAreFair(t *testing.T) {
	var r reservoir
	for i := range 100_000 {
		r.add(float64(i))
	}
	bins := r.take(4)
	for i, b := range bins {
		if len(bins) != 4 || math.Abs(b.Weight-0.25) > 0.03 || math.Abs(b.Mean/25_000-float64(i)-0.5) > 0.05 || math.Abs(b.Deviation/7217-1) > 0.1 {
			t.Errorf("bin %d of %d: %+v", i, len(bins), b)
		}
	}
}

func TestParameters(t *testing.T) {
	want := &Parameters{Version: Version, Rules: []string{"r"}, Alpha: new(0.2), Statistics: *example(), Curves: []TypeCurve{{Windows: 3}}}
	text, _ := json.Marshal(want)
	if got, err := ParseParameters(text); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for text, want := range map[string]string{
		``: "not a file of parameters", `{"a": 1}`: "not a file of parameters", `{"version": 2, "new": 1}`: "version 2",
		`{"version": 1, "new": 1}`: "unknown field", `{"version": 1, "alpha": 2}`: "from 0 to 1",
		`{"version": 1, "scope_s": -1}`: "negative", `{"version": 1, "curves": [{"rule": 3}]}`: "rule 3",
	} {
		if _, err := ParseParameters([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
