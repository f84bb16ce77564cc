package expr

import (
	"math"

	"github.com/cep/cep/lib/event"
)

// The sorts of value that a sum tells apart. Text that spells a number is that number.
const (
	intTerm = iota
	floatTerm
	minusZeroTerm // a sum is -0 only if all of its terms are
	infiniteTerm
	nanTerm
	durationTerm
	unfitTerm
	termSorts
)

// total is the state of SUM and AVG. It does not depend on the order of the
// values, and the total of some of them can be taken off again.
type total struct {
	sum   exact
	terms [termSorts]int32 // how many of each sort
}

func (t *total) add(v event.Value) {
	if n, ok := number(v); ok {
		v = n
	}
	switch f := v.Float(); {
	case v.Kind() == event.KindInt:
		t.addTerm(intTerm, exactInt(v.Int()))
	case v.Kind() == event.KindDuration:
		t.addTerm(durationTerm, exactInt(v.Int()))
	case v.Kind() != event.KindFloat:
		t.terms[unfitTerm]++
	case math.IsInf(f, 0):
		t.terms[infiniteTerm]++
	case math.IsNaN(f):
		t.terms[nanTerm]++
	case f == 0 && math.Signbit(f):
		t.terms[minusZeroTerm]++
	default:
		t.addTerm(floatTerm, exactFloat(f))
	}
}

func (t *total) addTerm(sort int, x exact) {
	t.terms[sort]++
	t.sum = t.sum.plus(x)
}

// addDifference adds the values that all has beyond those of before, and returns how many they are.
func (t *total) addDifference(all, before *total) (count int64) {
	t.sum = t.sum.plus(all.sum.plus(before.sum.negated()))
	for sort := range t.terms {
		more := all.terms[sort] - before.terms[sort]
		t.terms[sort] += more
		count += int64(more)
	}
	return count
}

// sort returns the sort of the sum of count values.
func (t *total) sort(count int64) int {
	switch n := &t.terms; {
	case n[unfitTerm] > 0 || n[durationTerm] > 0 && int64(n[durationTerm]) < count:
		return unfitTerm
	case int64(n[intTerm]) == count:
		return intTerm
	case n[durationTerm] > 0:
		return durationTerm
	case n[infiniteTerm] > 0:
		return infiniteTerm
	case n[nanTerm] > 0:
		return nanTerm
	case int64(n[minusZeroTerm]) == count:
		return minusZeroTerm
	}
	return floatTerm
}

// value returns the sum of count values, at least one.
func (t *total) value(env *Env, count int64) event.Value {
	as := event.Int
	switch t.sort(count) {
	case unfitTerm:
		return env.mixed()
	case infiniteTerm:
		return env.overflow()
	case nanTerm:
		return null
	case minusZeroTerm:
		return event.Float(math.Copysign(0, -1))
	case floatTerm:
		return env.finite(t.sum.float())
	case durationTerm:
		as = duration
	}
	if sum, fits := t.sum.int(); fits {
		return as(sum)
	}
	return env.overflow()
}

// mean works in floats, which a sum of large integers does not overflow.
func (t *total) mean(env *Env, count int64) event.Value {
	if sort := t.sort(count); sort == intTerm || sort == floatTerm {
		return env.finite(t.sum.float() / float64(count))
	}
	return divide(env, t.value(env, count), event.Int(count))
}

// appendState appends all that the sum can tell of count values, now or after more.
func (t *total) appendState(b []byte, count int64) []byte {
	sort := t.sort(count)
	if b = append(b, byte(sort)); sort == intTerm || sort == floatTerm || sort == durationTerm {
		return t.sum.append(b)
	}
	return b
}
