package recognize

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/pack"
	"github.com/cep/cep/lib/internal/testkit/naive"
)

// move hands windows over, or with from == to reloads them.
func move(t testing.TB, from, to *matcher, id uint32, chosen match.Choice) {
	t.Helper()
	b, windows, _ := from.Save(nil, id, chosen)
	if windows == 0 {
		return
	}
	if end, err := pack.Skip(string(b), 0); err != nil || end != len(b) {
		t.Fatalf("the saved windows are not one value: %v", err)
	}
	from.Remove(id, chosen)
	c := pack.Cursor{Rest: string(b)}
	if to.Load(id, &c); c.Finish() != nil {
		t.Fatalf("%v in %x", c.Finish(), b)
	}
}

// shuffle runs n instances, and between events moves random windows among them.
func shuffle(t testing.TB, rules *rule.Set, events []event.Event, n int, whole bool, random *rand.Rand) []match.Result {
	instances := make([]*instance, n)
	for i := range instances {
		instances[i] = newInstance(rules)
	}
	owner, calm := 0, 1+random.IntN(6)
	for e, found := range uses(t, rules, events) {
		if random.IntN(4) == 0 {
			owner = random.IntN(n)
		}
		for i, in := range instances {
			for _, m := range in.matchers {
				m.Advance(events[e].Time)
			}
			for _, use := range found {
				in.matchers[use.Rule].Offer(use.Partition, &use.Row, use.Opens && i == owner)
			}
		}
		for range 2 {
			r := random.IntN(len(rules.Plans))
			from, to := instances[random.IntN(n)].matchers[r].(*matcher), instances[random.IntN(n)].matchers[r].(*matcher)
			for id := range from.Partitions() {
				var chosen match.Choice
				if picks := random.Uint64(); !whole && random.IntN(3) > 0 {
					chosen = func(opener uint64) bool { return picks>>(opener%64)&1 != 0 }
				}
				if random.IntN(calm) == 0 {
					move(t, from, to, id, chosen)
				}
			}
		}
	}
	var all []match.Result
	for _, in := range instances {
		for _, m := range in.matchers {
			if m.End(false); !m.Idle() || m.(*matcher).bytes != 0 {
				t.Errorf("after the end, idle is %v and %d bytes are counted", m.Idle(), m.(*matcher).bytes)
			}
		}
		all = append(all, in.results...)
	}
	return sorted(all)
}

func TestMovedWindowsGiveTheSameMatches(t *testing.T) {
	for seed := range *seeds {
		c, random := naive.Generate(seed, naive.Recognize), rand.New(rand.NewPCG(seed, 2))
		rules := compileRules(t, c.Rules)
		var want []string
		for _, m := range c.Want {
			want = append(want, m.String())
		}
		got, err := merge(rules, shuffle(t, rules, c.Events, 1+random.IntN(3), false, random), c.Events[len(c.Events)-1].Time, never)
		if err != nil || !slices.Equal(got, want) || t.Failed() {
			t.Fatalf("seed %d: error %v\n%v\ngot:\n%s\nwant:\n%s", seed, err, c, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
}

// longRules have windows that last, so that runs form deep trees and foresight has time to learn.
var longRules = []string{
	"PATTERN (a b+ c) WITHIN 9s DEFINE b AS v < PREV(v), c AS v >= PREV(v)",
	"AFTER MATCH SKIP TO LAST b PATTERN (a b+ c?) WITHIN 40s DEFINE b AS v > 0",
	"ALL ROWS PER MATCH WITH UNMATCHED ROWS PATTERN ((a b)+ c) WITHIN 30s DEFINE a AS v > 0, c AS v = 1",
	"ALL ROWS PER MATCH PATTERN ((a | {- b -})+ c{2,5}) DEFINE a AS v > 4, b AS v > 0, c AS v % 2 = 1",
	"AFTER MATCH SKIP TO NEXT ROW PATTERN (a+ b{3,} c) WITHIN 25s DEFINE a AS NEXT(v, 2) > 0, c AS v = 0",
	", NEXT(b.v, 3) AS after PATTERN (a b*) WITHIN 20s DEFINE b AS v > 0",
	", NEXT(b.v, 6) AS after PATTERN ((a | b)* c?) WITHIN 8s DEFINE a AS v > 6, b AS v > 0, c AS v < 0",
	", NEXT(b.v, 2) AS after PATTERN ((a | b)+) WITHIN 70s DEFINE a AS v > 6",
	"PATTERN ((a | b)+ c) WITHIN 30s DEFINE a AS LAST(a.v, 1) IS NULL OR v >= LAST(a.v, 1), b AS v > 0, c AS SUM(b.v) % 7 = 0",
}

func longRule(t testing.TB, i int) *rule.Set {
	return compileRules(t, "MATCH_RECOGNIZE (PARTITION BY k MEASURES FIRST(id) AS s, COUNT(b.v) AS n, SUM(b.v) AS total, CLASSIFIER() AS role "+
		longRules[i%len(longRules)]+")")
}

func noise(n int, random *rand.Rand) []event.Event {
	return series(n, func(int) (string, int) { return []string{"x", "x", "x", "y"}[random.IntN(4)], random.IntN(12) })
}

func TestMovedWindowsOfLongStreamsGiveTheSameMatches(t *testing.T) {
	for seed := range *seeds / 5 {
		random := rand.New(rand.NewPCG(seed, 3))
		rules, events := longRule(t, int(seed)), noise(200, random)
		want, err := merge(rules, deal(t, rules, events, 1, false, random), events[199].Time, never)
		if err != nil || len(want) == 0 {
			t.Fatalf("seed %d: %d matches, and error %v", seed, len(want), err)
		}
		got, err := merge(rules, shuffle(t, rules, events, 1+random.IntN(3), seed%4 == 0, random), events[199].Time, never)
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: error %v\ngot  %v\nwant %v", seed, err, got, want)
		}
	}
}

func TestAWholePartitionTravelsWithItsForesight(t *testing.T) {
	rules := compileRules(t, "MATCH_RECOGNIZE (MEASURES COUNT(*) AS n PATTERN (a b*) WITHIN 30s DEFINE b AS v % 20 > 0)")
	events := series(600, rising)
	stayed := deal(t, rules, events, 1, false, rand.New(rand.NewPCG(1, 1)))
	moved := shuffle(t, rules, events, 1, true, rand.New(rand.NewPCG(1, 1)))
	matches := func(results []match.Result) int {
		return len(slices.DeleteFunc(results, func(r match.Result) bool { k, _ := splitHead(r.Values); return k == kindOpen }))
	}
	if a, b := matches(stayed), matches(moved); b > a+len(events)/10 || a > len(events)/2 {
		t.Errorf("of %d windows, %d are measured if they stay, and %d if they travel", len(events), a, b)
	}
}

func TestSavedWindowsHaveEachRowOnceAndCallNoFunction(t *testing.T) {
	calls := 0
	env := &expr.Env{Call: func(string, []event.Value) (event.Value, error) {
		calls++
		return event.Bool(true), nil
	}}
	const text = "MATCH_RECOGNIZE (PATTERN (a b+) DEFINE b AS costly(v))"
	from, to := feed(t, text, series(1000, rising), env, func(*matcher) {}), feed(t, text, nil, env, nil)
	all, windows, _ := from.Save(nil, 0, nil)
	young, _, _ := from.Save(nil, 0, func(opener uint64) bool { return opener > 990 })
	if windows != 1000 || len(all) > 50*windows || len(young) > len(all)/50 {
		t.Errorf("%d windows take %d bytes, and the last ten %d", windows, len(all), len(young))
	}
	calls = 0
	move(t, from, to, 0, func(opener uint64) bool { return opener%2 == 0 })
	move(t, from, to, 0, nil)
	if got := len(slices.Collect(to.Openers(0))); calls != 0 || got != 1000 || !from.Idle() {
		t.Errorf("%d windows have arrived, after %d calls", got, calls)
	}
}

func TestPartitionsThatLeaveTakeTheirTimers(t *testing.T) {
	events := series(20_000, func(i int) (string, int) { return fmt.Sprint(i), i })
	m := feed(t, "MATCH_RECOGNIZE (PARTITION BY k PATTERN (a b) WITHIN 1d)", events, new(expr.Env), func(*matcher) {})
	for id := range m.Partitions() {
		if id > 0 {
			m.Remove(id, nil)
			move(t, m, m, 0, nil)
		}
	}
	if len(m.timers) > 2000 {
		t.Errorf("%d timers are left for one partition", len(m.timers))
	}
	if m.Advance(math.MaxInt64 - 1); !m.Idle() {
		t.Error("the last partition has lost its timer")
	}
}

func TestAnOpenWindowOfABusyKeyIsSmall(t *testing.T) {
	const windows = 30_000
	events := series(windows, rising)
	before := heap()
	m := feed(t, "MATCH_RECOGNIZE (PARTITION BY k MEASURES SUM(v) AS total PATTERN (a+ b) WITHIN 1d DEFINE b AS v < 0)", events, new(expr.Env), func(*matcher) {})
	if each := (heap() - before) / windows; each >= 400 {
		t.Errorf("a window holds %d bytes", each)
	}
	runtime.KeepAlive(m)
	runtime.KeepAlive(events)
}

// trial is a stream cut at a point where windows are saved.
type trial struct {
	rules *rule.Set
	uses  [][]match.Use
}

const trialCut = 30

func newTrials(t testing.TB) (trials []trial) {
	for i := range longRules {
		rules := longRule(t, i)
		trials = append(trials, trial{rules, uses(t, rules, noise(2*trialCut, rand.New(rand.NewPCG(uint64(i), 4))))})
	}
	return trials
}

func offerAll(m match.Matcher, all [][]match.Use, opens func(seq uint64) bool) {
	for _, found := range all {
		for _, use := range found {
			m.Offer(use.Partition, &use.Row, use.Opens && opens(use.Row.Seq))
		}
	}
}

// start returns a matcher at the cut. It has the windows whose openers leave that remainder of 2, if any do.
func (tr trial) start(remainder uint64) *matcher {
	m := NewMatcher(tr.rules.Plans[0], new(expr.Env), func(event.Point, uint64, []event.Value) {}, nil).(*matcher)
	offerAll(m, tr.uses[:trialCut], func(seq uint64) bool { return seq%2 == remainder })
	return m
}

// survive loads any bytes, and if they are accepted, goes on to the end of the stream.
func (tr trial) survive(t *testing.T, state []byte, beside bool) (accepted bool) {
	m, c := tr.start(uint64(2-bit(beside, 1))), pack.Cursor{Rest: string(state)}
	if m.Load(0, &c); c.Err != nil {
		return false
	}
	m.Save(nil, 0, func(opener uint64) bool { return opener%3 == 0 })
	offerAll(m, tr.uses[trialCut:], func(uint64) bool { return true })
	m.Save(nil, 0, nil)
	if m.End(false); !m.Idle() || m.bytes != 0 {
		t.Fatalf("after %x, idle is %v and %d bytes are counted", state, m.Idle(), m.bytes)
	}
	return true
}

func TestDamagedWindowsAreRefusedOrHarmless(t *testing.T) {
	random, accepted := rand.New(rand.NewPCG(1, 5)), 0
	for _, tr := range newTrials(t) {
		state, _, _ := tr.start(0).Save(nil, 0, nil)
		for cut := range state {
			if tr.survive(t, state[:cut], false) {
				t.Fatalf("loaded %d bytes of %d", cut, len(state))
			}
		}
		for i := 0; i < int(*seeds)/2 && len(state) > 0; i++ {
			damaged := slices.Clone(state)
			for range 1 + random.IntN(2) {
				damaged[random.IntN(len(state))] += byte(random.IntN(7) - 3)
			}
			accepted += int(bit(tr.survive(t, damaged, i%2 == 0), 1))
		}
	}
	if accepted == 0 {
		t.Error("no damaged state got past the checks, so nothing ran on one")
	}
}

func FuzzLoadWindows(f *testing.F) {
	trials := newTrials(f)
	for i, tr := range trials {
		state, _, _ := tr.start(0).Save(nil, 0, nil)
		f.Add(uint8(i), i%2 == 0, state)
	}
	f.Fuzz(func(t *testing.T, i uint8, beside bool, state []byte) {
		trials[int(i)%len(trials)].survive(t, state, beside)
	})
}

// BenchmarkTravel saves, removes and loads a partition.
func BenchmarkTravel(b *testing.B) {
	for _, c := range []struct {
		name, condition string
		windows         int
	}{{"one scouted", "v < 0", 1}, {"one with a run", "v < a.v", 1}, {"a million", "v < 0", 1_000_000}} {
		b.Run(c.name, func(b *testing.B) {
			text := "MATCH_RECOGNIZE (PARTITION BY k MEASURES a.v AS v PATTERN (a+ b) WITHIN 100d DEFINE b AS " + c.condition + ")"
			m := feed(b, text, series(c.windows, rising), new(expr.Env), func(*matcher) {})
			var state []byte
			cursor := new(pack.Cursor)
			b.ReportAllocs()
			for b.Loop() {
				state, _, _ = m.Save(state[:0], 0, nil)
				m.Remove(0, nil)
				cursor.Rest = string(state)
				if m.Load(0, cursor); cursor.Err != nil {
					b.Fatal(cursor.Err)
				}
			}
			b.ReportMetric(float64(len(state))/float64(c.windows), "saved-B/window")
		})
	}
}
