package expr

import (
	"fmt"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/pack"
)

// aggregation is one of the aggregate functions.
type aggregation uint8

const (
	counting aggregation = iota + 1
	summing
	averaging
	minimum
	maximum
	listing
)

var aggregations = map[string]aggregation{
	"count": counting, "sum": summing, "avg": averaging, "min": minimum, "max": maximum, "array_agg": listing,
}

// IsAggregate reports whether name, in lower case, is that of an aggregate.
func IsAggregate(name string) bool { return aggregations[name] != 0 }

// accumulator folds values from left to right.
type accumulator struct {
	aggregation
	distinct bool
	count    int64
	value    event.Value // NULL after a value that did not fit
	items    []byte      // msgpack, when listing
}

func (env *Env) accumulator(a aggregation, distinct bool) accumulator {
	if distinct {
		// Clearing costs as much as the most that a map ever held.
		if env.distinct == nil || len(env.distinct) > 64 {
			env.distinct = map[Key]struct{}{}
		}
		clear(env.distinct)
	}
	return accumulator{aggregation: a, distinct: distinct}
}

func (a *accumulator) add(env *Env, v event.Value) {
	if v.IsNull() && a.aggregation != listing {
		return
	}
	if a.distinct {
		before := len(env.distinct)
		if env.distinct[KeyOf(v)] = struct{}{}; len(env.distinct) == before {
			return
		}
	}
	a.count++
	switch {
	case a.aggregation == counting:
	case a.aggregation == listing:
		a.items = event.Append(a.items, v)
	case a.count == 1:
		a.value = a.first(env, v)
	case a.value.IsNull():
	case a.aggregation == minimum:
		a.value = env.extreme(less, a.value, v)
	case a.aggregation == maximum:
		a.value = env.extreme(greater, a.value, v)
	default:
		a.value = add(env, a.value, v)
	}
}

func (a *accumulator) first(env *Env, v event.Value) event.Value {
	switch {
	case a.aggregation == minimum || a.aggregation == maximum || v.Kind() == event.KindDuration:
		return v
	case a.aggregation == averaging: // in floats, which a sum of large integers does not overflow
		return multiply(env, v, event.Float(1))
	}
	return multiply(env, v, event.Int(1))
}

func (a *accumulator) result(env *Env) event.Value {
	switch {
	case a.aggregation == counting:
		return event.Int(a.count)
	case a.count == 0:
		return null
	case a.aggregation == averaging:
		return divide(env, a.value, event.Int(a.count))
	case a.aggregation == listing:
		return env.list(int(a.count), a.items)
	}
	return a.value
}

// list makes an array of count msgpack values.
func (env *Env) list(count int, items []byte) event.Value {
	var array [1]event.Value
	if _, err := event.Decode(array[:], string(append(pack.AppendArray(nil, count), items...))); err != nil {
		return env.fail(fmt.Errorf("a list cannot be made: %w", err))
	}
	return array[0]
}

// Counter is a History that can answer COUNT(x.field) without listing its rows.
type Counter interface {
	// CountPresent returns how many rows of set are not NULL in a slot.
	CountPresent(set uint64, slot int) int
}

// countedSlot returns the slot of an aggregate that a Counter can answer, or -1.
func countedSlot(n *Node) int {
	if aggregations[n.Name] != counting || n.Distinct || n.Args[0].Op != OpSlot {
		return -1
	}
	return n.Args[0].Slot.Index
}

// fold returns the code that accumulates an OpAggregate's argument over the history.
func fold(n *Node) (over func(*Env) accumulator, arg Expression) {
	kind, set, final, distinct, arg := aggregations[n.Name], n.Set, n.Final, n.Distinct, Compile(n.Args[0])
	counted := countedSlot(n)
	return func(env *Env) accumulator {
		a := env.accumulator(kind, distinct)
		if counter, can := env.history(final).(Counter); can && counted >= 0 {
			a.count = int64(counter.CountPresent(set, counted))
			return a
		}
		env.stretches = env.history(final).Stretches(env.stretches[:0], set)
		for _, s := range env.stretches {
			for place := s.From; place < s.To; place++ {
				a.add(env, env.evaluateAt(s.At(place), arg))
			}
		}
		return a
	}, arg
}

func compileAggregate(n *Node) Expression {
	set, final, offered, own := n.Set, n.Final, n.Offered, n.Own
	if len(n.Args) == 0 {
		more := 0
		if offered {
			more = 1
		}
		return func(env *Env) event.Value { return event.Int(int64(env.history(final).Count(set) + more)) }
	}
	over, arg := fold(n)
	return func(env *Env) event.Value {
		a := over(env)
		if offered {
			a.add(env, env.evaluateAt(Taken{env.Row, own}, arg))
		}
		return a.result(env)
	}
}

func compileScatter(n *Node) Expression {
	kind, distinct, arg, rows := aggregations[n.Name], n.Distinct, Compile(n.Args[0]), Compile(n.Args[1])
	return func(env *Env) event.Value {
		a, row := env.accumulator(kind, distinct), new(Row)
		for values := range rows(env).Items() {
			row.Values = slices.AppendSeq(row.Values[:0], values.Items())
			a.add(env, env.evaluateAt(Taken{Row: row}, arg))
		}
		return a.result(env)
	}
}
