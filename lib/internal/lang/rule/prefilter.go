package rule

import (
	"math"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/expr"
)

// planPrefilter derives a prefilter from WHERE, or else from every step's condition.
// Only the first term of an AND is used. Later terms are not evaluated once the first
// is false, so dropping the event early leaves the counts of data problems unchanged.
func (c *compiler) planPrefilter() {
	in := &c.plan.Intake
	if in.Filter.Lets != nil {
		return
	}
	if c.where != nil {
		in.Prefilter = c.fieldTests(c.where[0].Node)
		return
	}
	if c.plan.EveryRow || in.Depth > 0 || in.Test.Lets != nil {
		return
	}
	var prefilter []FieldTest
	for _, conjuncts := range append(slices.Clip(c.conditions), c.until) {
		if alone, _ := divide(conjuncts); alone != nil {
			fieldTests := c.fieldTests(alone[0].Node)
			if fieldTests == nil {
				return
			}
			prefilter = append(prefilter, fieldTests...)
		}
	}
	for _, key := range c.keys {
		prefilter = append(prefilter, FieldTest{Field: key.field})
	}
	in.Prefilter = prefilter
}

// fieldTests returns one test if n compares a field with a constant, and else nil.
func (c *compiler) fieldTests(n *expr.Node) []FieldTest {
	if n.Op != expr.OpApply || len(n.Args) != 2 || n.Args[0].Op != expr.OpSlot || n.Args[1].Op != expr.OpConstant {
		return nil
	}
	limit := n.Args[1].Value
	m := FieldTest{Field: c.slotsByPlace[n.Args[0].Slot].field, Kind: limit.Kind(), Text: limit.Text(), UpTo: math.MinInt64, From: math.MaxInt64}
	switch {
	case m.Kind == event.KindText && n.Is("="):
	case m.Kind == event.KindInt && (n.Is("<") || n.Is("<=")):
		m.UpTo = limit.Int()
	case m.Kind == event.KindInt && (n.Is(">") || n.Is(">=")):
		m.From = limit.Int()
	default:
		return nil
	}
	return []FieldTest{m}
}
