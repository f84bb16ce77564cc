package window

import (
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/stream/chunk"
)

// dispatch makes each rule's first selection, by one look-up for each field that guards test.
type dispatch struct {
	indexes   []*guardIndex
	keys      []*keyField
	unguarded []uint64 // a bit for each rule that starts from every row
	sleepers  []bool   // by rule: it needs the rows that meet no guard too, but only while it has partitions
}

type guardIndex struct {
	field *rule.Field
	rules expr.Index[[]int32]
	kinds expr.Kinds
}

// keyField lets an event without this key be counted although no rule has selected it.
type keyField struct {
	field *rule.Field
	rules []int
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

func newDispatch(plans []*rule.Plan) dispatch {
	d, guarding := dispatch{unguarded: make([]uint64, (len(plans)+63)/64), sleepers: make([]bool, len(plans))}, dispatches(plans)
	for index, plan := range plans {
		in := &plan.Intake
		if !guarding || in.Guarded == rule.Unguarded {
			d.unguarded[index/64] |= 1 << (index % 64)
			continue
		}
		d.sleepers[index] = in.Guarded == rule.NoOpener
		for _, guard := range in.Guards {
			d.addGuard(int32(index), guard)
		}
		for _, slot := range in.Keys {
			if field := in.Slots[slot].Field; field != nil && in.Guarded != rule.Hidden && !plan.Form.TakesNullKeys() {
				d.addKey(index, field)
			}
		}
	}
	return d
}

func (d *dispatch) addGuard(index int32, guard rule.Guard) {
	i := slices.IndexFunc(d.indexes, func(x *guardIndex) bool { return x.field == guard.Field })
	if i < 0 {
		i, d.indexes = len(d.indexes), append(d.indexes, &guardIndex{field: guard.Field})
	}
	for _, v := range guard.Values {
		x, key := d.indexes[i], expr.KeyOf(v)
		if rules := x.rules.Get(key); len(rules) == 0 || rules[len(rules)-1] != index {
			x.rules.Put(key, append(rules, index))
		}
		x.kinds.Add(v)
	}
}

func (d *dispatch) addKey(index int, field *rule.Field) {
	i := slices.IndexFunc(d.keys, func(k *keyField) bool { return k.field == field })
	if i < 0 {
		i, d.keys = len(d.keys), append(d.keys, &keyField{field: field})
	}
	d.keys[i].rules = append(d.keys[i].rules, index)
}

// lookUp fills met and touched.
func (e *evaluator) lookUp(rows chunk.Selection) {
	if e.indexes == nil {
		return
	}
	for _, x := range e.indexes {
		e.fetch(x.field, rows)
	}
	var v event.Value
	for _, row := range rows {
		for _, x := range e.indexes {
			if e.load(&v, &e.fields[x.field.Index], row); v.IsNull() {
				continue
			}
			rules := x.rules.Get(expr.KeyOf(v))
			for _, index := range rules {
				if met := e.met[index]; len(met) == 0 || met[len(met)-1] != row {
					e.met[index] = append(met, row)
					e.touched[index/64] |= 1 << (index % 64)
				}
			}
			if rules == nil && !x.kinds.Compares(v) {
				e.count(row, tally{Counts: expr.Counts{MixedKinds: 1}})
			}
		}
	}
}

// findKeyless notes the rows that lack the key of a rule which has passed them over, unless its WHERE hides them.
func (e *evaluator) findKeyless(rows chunk.Selection) {
	e.muted = true
	for _, key := range e.keys {
		v, lacking := e.fetch(key.field, rows), e.passed[:0]
		for _, row := range rows {
			if v.isNull(row) && e.keyless[row] == 0 {
				lacking = append(lacking, row)
			}
		}
		for i := 0; i < len(key.rules) && len(lacking) > 0; i++ {
			for _, row := range e.filter(key.rules[i], lacking) {
				e.keyless[row] = e.rule + 1
			}
			lacking = slices.DeleteFunc(lacking, func(row int32) bool { return e.keyless[row] != 0 })
		}
	}
	e.muted = false
}
