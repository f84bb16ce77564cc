package rule

import (
	"math"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/expr"
)

// planSieve finds meshes for WHERE or else for every check. Each comes from a
// first conjunct, so an event that it stops would not have added to any count.
func (c *compiler) planSieve() {
	in := &c.plan.Intake
	if in.Filter.Lets != nil {
		return
	}
	if c.where != nil {
		in.Sieve = c.meshes(c.where[0].Node)
		return
	}
	if c.plan.EveryRow || in.Depth > 0 || in.Test.Lets != nil {
		return
	}
	var sieve []Mesh
	for _, conjuncts := range append(slices.Clip(c.conditions), c.until) {
		if alone, _ := divide(conjuncts); alone != nil {
			meshes := c.meshes(alone[0].Node)
			if meshes == nil {
				return
			}
			sieve = append(sieve, meshes...)
		}
	}
	for _, key := range c.keys {
		sieve = append(sieve, Mesh{Field: key.field})
	}
	in.Sieve = sieve
}

// meshes returns the one mesh for `field op constant`, or nil.
func (c *compiler) meshes(n *expr.Node) []Mesh {
	if n.Op != expr.OpApply || len(n.Args) != 2 || n.Args[0].Op != expr.OpSlot || n.Args[1].Op != expr.OpConstant {
		return nil
	}
	limit := n.Args[1].Value
	m := Mesh{Field: c.slotsByPlace[n.Args[0].Slot].field, Kind: limit.Kind(), Text: limit.Text(), UpTo: math.MinInt64, From: math.MaxInt64}
	switch {
	case m.Kind == event.KindText && n.Is("="):
	case m.Kind == event.KindInt && (n.Is("<") || n.Is("<=")):
		m.UpTo = limit.Int()
	case m.Kind == event.KindInt && (n.Is(">") || n.Is(">=")):
		m.From = limit.Int()
	default:
		return nil
	}
	return []Mesh{m}
}
