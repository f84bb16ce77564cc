package expr

import (
	"math"
	"slices"

	"github.com/cep/cep/lib/event"
)

// Pair decides several comparisons of the same two slots at once, such as those of a price with the one before.
type Pair struct {
	a, b  int
	bits  [greater + 1]uint64 // by the slots' order
	tests []pairTest
}

type pairTest struct {
	accept order
	bit    uint64
}

// AddToPairs makes a condition decide that bit of some pair's result, if it is a comparison of two slots.
func AddToPairs(pairs []Pair, bit uint64, conjuncts ...*Node) (_ []Pair, added bool) {
	n := conjuncts[0]
	accept, compares := comparisons[n.Name]
	if len(conjuncts) > 1 || !compares || n.Op != OpApply || n.Args[0].Op != OpSlot || n.Args[1].Op != OpSlot {
		return pairs, false
	}
	a, b := n.Args[0].Slot.Index, n.Args[1].Slot.Index
	if a > b {
		a, b, accept = b, a, accept.mirrored()
	}
	i := slices.IndexFunc(pairs, func(p Pair) bool { return p.a == a && p.b == b })
	if i < 0 {
		i, pairs = len(pairs), append(pairs, Pair{a: a, b: b})
	}
	p := &pairs[i]
	p.tests = append(p.tests, pairTest{accept, bit})
	for _, o := range []order{less, equal, greater} {
		if accept&o != 0 {
			p.bits[o] |= bit
		}
	}
	return pairs, true
}

// Satisfied returns the bits of the comparisons that are TRUE of env.Row.
func (p *Pair) Satisfied(env *Env) (bits uint64) {
	a, b := &env.Row.Values[p.a], &env.Row.Values[p.b]
	switch {
	case a.Kind() == event.KindInt && b.Kind() == event.KindInt:
		return p.bits[orderOf(a.Int(), b.Int())]
	case a.Kind() == event.KindFloat && b.Kind() == event.KindFloat && !math.IsNaN(a.Float()+b.Float()):
		return p.bits[orderOf(a.Float(), b.Float())]
	}
	for _, test := range p.tests {
		if env.compare(test.accept, *a, *b).Bool() {
			bits |= test.bit
		}
	}
	return bits
}
