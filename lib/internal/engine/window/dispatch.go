package window

import (
	"math/bits"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
)

// dispatch offers an event only to the rules that can want it, by one look-up
// for each field that their guards test. Sets of rules have a bit for each.
type dispatch struct {
	indexes []*guardIndex
	keys    []*keyField
	always  []uint64 // the unguarded, and those with open windows that need every event
	met     []uint64 // by the event on offer
}

type guardIndex struct {
	field int
	rules expr.Index[[]int]
	kinds expr.Kinds
}

// keyField lets an event without this key be counted although it was passed over.
type keyField struct {
	field    int
	trackers []*tracker
}

// minGuarded is the number of guarded rules from which a look-up costs less than asking each.
const minGuarded = 3

func dispatches(plans []*rule.Plan) bool {
	guarded := 0
	for _, plan := range plans {
		if plan.Intake.Guarded != rule.Unguarded {
			guarded++
		}
	}
	return guarded >= minGuarded
}

func newDispatch(trackers []*tracker) *dispatch {
	words := (len(trackers) + 63) / 64
	d := &dispatch{always: make([]uint64, words), met: make([]uint64, words)}
	for _, t := range trackers {
		if t.in.Guarded == rule.Unguarded {
			d.always[t.index/64] |= 1 << (t.index % 64)
			continue
		}
		for _, guard := range t.in.Guards {
			d.addGuard(t.index, guard)
		}
		for _, l := range t.in.Loads() {
			if t.in.Guarded != rule.Hidden && !t.nullKeys && slices.Contains(t.in.Keys, l.Slot) {
				d.addKey(t, l.Field.Index)
			}
		}
	}
	return d
}

func (d *dispatch) addGuard(index int, guard rule.Guard) {
	i := slices.IndexFunc(d.indexes, func(x *guardIndex) bool { return x.field == guard.Field.Index })
	if i < 0 {
		i, d.indexes = len(d.indexes), append(d.indexes, &guardIndex{field: guard.Field.Index})
	}
	for _, v := range guard.Values {
		x, key := d.indexes[i], expr.KeyOf(v)
		if rules := x.rules.Get(key); len(rules) == 0 || rules[len(rules)-1] != index {
			x.rules.Put(key, append(rules, index))
		}
		x.kinds.Add(v)
	}
}

func (d *dispatch) addKey(t *tracker, field int) {
	i := slices.IndexFunc(d.keys, func(k *keyField) bool { return k.field == field })
	if i < 0 {
		i, d.keys = len(d.keys), append(d.keys, &keyField{field: field})
	}
	d.keys[i].trackers = append(d.keys[i].trackers, t)
}

func (d *dispatch) offer(f *Finder, e *event.Event) error {
	for _, x := range d.indexes {
		v := f.fields.value(e, x.field)
		if v.IsNull() {
			continue
		}
		rules := x.rules.Get(expr.KeyOf(v))
		for _, index := range rules {
			d.met[index/64] |= 1 << (index % 64)
		}
		if rules == nil && !x.kinds.Compares(v) {
			f.trackers[0].env.Counts.MixedKinds++
		}
	}
	for word, met := range d.met {
		d.met[word] = 0
		for set := met | d.always[word]; set != 0; set &= set - 1 {
			bit := set & -set
			if err := d.offerTo(f.trackers[64*word+bits.TrailingZeros64(bit)], e, met&bit != 0); err != nil {
				return err
			}
		}
	}
	for _, key := range d.keys {
		if f.keyless == nil && f.fields.value(e, key.field).IsNull() {
			key.count(e)
		}
	}
	return nil
}

func (d *dispatch) offerTo(t *tracker, e *event.Event, met bool) error {
	if t.in.Guarded != rule.NoOpener {
		return t.offer(e)
	}
	counts := t.env.Counts
	err := t.offer(e)
	if !met { // whether it was offered at all hangs on when the partitions were freed
		t.env.Counts = counts
	}
	if t.live > 0 {
		d.wake(t)
	} else {
		d.always[t.index/64] &^= 1 << (t.index % 64)
	}
	return err
}

// wake has every event offered to a rule that has partitions, if its open windows need them all.
func (d *dispatch) wake(t *tracker) {
	if t.in.Guarded == rule.NoOpener {
		d.always[t.index/64] |= 1 << (t.index % 64)
	}
}

// count has the event counted if any of the rules does not hide it.
func (k *keyField) count(e *event.Event) {
	for _, t := range k.trackers {
		counts := t.env.Counts
		t.admit(e)
		if t.env.Counts = counts; t.finder.keyless != nil {
			return
		}
	}
}
