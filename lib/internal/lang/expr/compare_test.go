package expr

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/stream/chunk"
)

// classes lists values: those in one class are equal, and no others.
func classes() [][]event.Value {
	i, f, s := event.Int, event.Float, event.Text
	pair := func(a, b string, x, y event.Value) event.Value {
		return event.Object([]string{a, b}, []event.Value{x, y})
	}
	return [][]event.Value{
		{i(0), f(0), f(math.Copysign(0, -1)), s("0")}, {i(1), f(1), s("1")}, {i(-1), s("-1")}, {i(17)}, {f(1.5), s("1.5")},
		{i(1 << 55), f(1 << 55)}, {i(1<<55 + 1)}, {i(-1 << 55)}, {i(1 << 56)}, {i(math.MaxInt64), s("9223372036854775807")},
		{i(math.MinInt64), f(-1 << 63)}, {f(1 << 63)}, {f(math.Inf(1))}, {f(math.NaN()), f(-math.NaN())},
		{s("")}, {s("\x00")}, {s("\x00i")}, {s("01")}, {s("1.0")}, {s("+1")}, {s("-0")}, {s("1e0")}, {s("a")}, {s("a\x00")},
		{s("seven 7")}, {s("eight  8")}, {event.Bytes(nil)}, {event.Bytes([]byte("a"))},
		{event.Bool(false)}, {event.Bool(true)}, {event.Time(1)}, {event.Duration(1)},
		{event.Array()}, {event.Object(nil, nil)}, {event.Array(i(1), s("a")), event.Array(f(1), s("a"))}, {event.Array(s("a"), i(1))},
		{pair("a", "b", i(1), i(2)), pair("b", "a", f(2), i(1))}, {pair("a", "b", i(2), i(1))},
	}
}

func TestKeysAgreeWithEquality(t *testing.T) {
	var index Index[int]
	for i, class := range classes() {
		index.Put(KeyOf(class[0]), i)
	}
	for i, class := range classes() {
		for _, a := range class {
			if got := index.Get(KeyOf(a)); got != i || KeyOf(a) == KeyOf(null) {
				t.Errorf("%v is found in class %d, not %d", a, got, i)
			}
			for j, other := range classes() {
				for _, b := range other {
					same, joined := new(Env).equal(a, b), string(AppendKey(nil, a, b)) == string(AppendKey(nil, b, a))
					if same != (i == j) || joined != (i == j) {
						t.Errorf("%v and %v: equal %v, the same joined keys %v", a, b, same, joined)
					}
				}
			}
		}
	}
	for _, class := range classes() {
		index.Delete(KeyOf(class[len(class)-1]))
	}
	if index.Len() != 0 {
		t.Errorf("%d keys are left", index.Len())
	}
}

func TestIndexAgainstMap(t *testing.T) {
	r, want := rand.New(rand.NewPCG(1, 0)), map[Key]int{}
	var index Index[int]
	for step := range 50_000 {
		key := KeyOf(event.Int(r.Int64N(int64(3 + step/100))))
		if got := index.Get(key); got != want[key] || index.Len() != len(want) {
			t.Fatalf("step %d: got %d of %d keys, want %d of %d", step, got, index.Len(), want[key], len(want))
		}
		if r.IntN(2) == 0 {
			index.Put(key, step)
			want[key] = step
		} else {
			index.Delete(key)
			delete(want, key)
		}
	}
}

func TestFastComparisonsAgreeWithGeneral(t *testing.T) {
	values := []event.Value{null}
	for _, class := range classes() {
		values = append(values, class...)
	}
	slot := func(i int) *Node { return &Node{Op: OpSlot, Slot: &Slot{i}} }
	taken := &Node{Op: OpLast, Set: Any, Args: []*Node{slot(1)}}
	absent := &Node{Op: OpLast, Set: 2, Args: []*Node{slot(1)}}
	for _, b := range values {
		for _, right := range []*Node{
			Constant(b), slot(1), taken, absent,
			Apply("+", taken, Constant(event.Int(1))), Apply("-", taken, Constant(event.Int(1))), Apply("+", taken, Constant(event.Int(0))),
		} {
			for op := range comparisons {
				for _, n := range []*Node{Apply(op, slot(0), right), Apply(op, right, slot(0))} {
					fast, general := CompileCondition(n), Compile(n)
					for _, a := range values {
						row := &Row{Values: []event.Value{a, b}}
						x, y := Env{Row: row, History: &List{{Row: row}}}, Env{Row: row, History: &List{{Row: row}}}
						if got, want := fast(&x), general(&y); got != want.Bool() || x.Counts != y.Counts {
							t.Fatalf("%v %s %v (%+v): %v %+v, want %v %+v", a, op, b, right, got, x.Counts, want, y.Counts)
						}
					}
				}
			}
		}
	}
}

func BenchmarkL2Distance(b *testing.B) {
	var items []event.Value
	for i := range 128 {
		items = append(items, event.Float(float64(i)/7))
	}
	env, args := new(Env), []event.Value{event.Array(items...), event.Array(items...)}
	for b.Loop() {
		l2Distance(env, args)
	}
}

type doubt func(row int32) bool

func (d doubt) Holds(row int32) bool { return d(row) }

func TestComparisonsOfColumnsAgreeWithThoseOfValues(t *testing.T) {
	values := append(slices.Concat(classes()...), null, event.Float(math.Inf(-1)), event.Text("10"), event.Text("9"), event.Int(1<<53+1), event.Float(1<<53))
	slots, shape := []*Node{{Op: OpSlot, Slot: &Slot{Index: 0}}, {Op: OpSlot, Slot: &Slot{Index: 1}}}, &event.Shape{Names: []string{"a", "b"}}
	for _, b := range values {
		var events []event.Event
		for _, a := range values {
			events = append(events, event.Event{Shape: shape, Values: []event.Value{a, b}})
		}
		c := chunk.Of(events)
		for operator := range comparisons {
			for _, n := range []*Node{Apply(operator, slots...), Apply(operator, slots[0], Constant(b)), Apply(operator, Constant(b), slots[0])} {
				term, env, other := newTerm(n), new(Env), map[int]*chunk.Column{2: &c.Groups[0].Columns[1]}
				holds := func(row int32) bool {
					env.Row = &Row{Values: events[row].Values}
					return term.Test(env)
				}
				want, wantCounts := slices.DeleteFunc(c.All(nil), func(row int32) bool { return !holds(row) }), Counts{}
				wantCounts, env.Counts = env.Counts, wantCounts
				rows := c.All(nil)
				got := term.Comparison.Narrow(c, &c.Groups[0].Columns[0], other[len(term.Slots)], rows, rows, doubt(holds))
				if !slices.Equal(got, want) || env.Counts != wantCounts {
					t.Errorf("%s %v: got %v and %+v, want %v and %+v", operator, b, got, env.Counts, want, wantCounts)
				}
			}
		}
	}
}
