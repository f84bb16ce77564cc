package rule

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/syntax"
)

// conjunct is one of the terms that a condition joins with AND.
type conjunct struct {
	*expr.Node
	written syntax.Expr
}

// conjuncts binds a condition, which may be nil.
func (c *compiler) conjuncts(e syntax.Expr, s scope) (all []conjunct) {
	syntax.Walk(e, func(e syntax.Expr) bool {
		if and, ok := e.(*syntax.Binary); ok && and.Op == "AND" {
			return true
		}
		n := c.bind(e, s)
		c.requireCondition(string(s.clause), e, n)
		all = append(all, conjunct{n, e})
		return false
	})
	return all
}

// requireCondition refuses the 'b' of `type = 'a' OR 'b'`. by is the clause or operator that tests e.
func (c *compiler) requireCondition(by string, e syntax.Expr, n *expr.Node) {
	if n.IsNeverBoolean() {
		c.fail(e.Pos(), "%s needs a condition, and this is never TRUE or FALSE; compare it with something", by)
	}
}

func nodes(conjuncts []conjunct) (all []*expr.Node) {
	for _, c := range conjuncts {
		all = append(all, c.Node)
	}
	return all
}

func describe(conjuncts []conjunct) string {
	var terms []string
	for _, c := range conjuncts {
		text := syntax.Format(c.written)
		if c.Is("OR") && len(conjuncts) > 1 {
			text = "(" + text + ")"
		}
		terms = append(terms, text)
	}
	return strings.Join(terms, " AND ")
}

// divide separates the conjuncts that the finder can decide from one row from the
// residual ones. If a residual conjunct implies a condition on one row, the finder gets that too.
func divide(conjuncts []conjunct) (alone, residual []conjunct) {
	for _, c := range conjuncts {
		implied, whole := c.implied()
		if implied.Node != nil {
			alone = append(alone, implied)
		}
		if !whole {
			residual = append(residual, c)
		}
	}
	return alone, cheapFirst(residual)
}

// implied returns a condition on the row alone that holds whenever c does, if
// it finds one: for `x OR y AND price > a.price`, `x OR y`. whole says that weaker is all of c.
func (c conjunct) implied() (weaker conjunct, whole bool) {
	e, _ := c.written.(*syntax.Binary)
	if e == nil || e.Op != "AND" && e.Op != "OR" {
		if c.UsesHistory() || c.Has(expr.OpUser) {
			return conjunct{}, false
		}
		return c, true
	}
	left, wholeLeft := conjunct{c.Args[0], e.Left}.implied()
	right, wholeRight := conjunct{c.Args[1], e.Right}.implied()
	switch {
	case left.Node != nil && right.Node != nil:
		written := &syntax.Binary{Op: e.Op, Left: left.written, Right: right.written}
		return conjunct{expr.Apply(e.Op, left.Node, right.Node), written}, wholeLeft && wholeRight
	case e.Op == "OR":
		return conjunct{}, false
	}
	return cmp.Or(left, right), false
}

// cheapFirst puts aggregates, which walk the history, after plain terms, and user's functions last.
func cheapFirst(conjuncts []conjunct) []conjunct {
	cost := func(c conjunct) int {
		if c.Has(expr.OpUser) {
			return 2
		} else if c.Has(expr.OpAggregate) {
			return 1
		}
		return 0
	}
	return slices.SortedStableFunc(slices.Values(conjuncts), func(a, b conjunct) int { return cost(a) - cost(b) })
}

// test compiles the matcher's part of a condition, and notes how it was divided.
func (c *compiler) test(conjuncts []conjunct) Test {
	alone, residual := divide(conjuncts)
	test := Test{
		Residual: expr.CompileCondition(nodes(residual)...),
		Reads:    expr.ReadsOf(nodes(residual)...),
		LastOf:   lastOf(residual),
		Calls:    slices.ContainsFunc(residual, func(c conjunct) bool { return c.Has(expr.OpUser) }),
	}
	note := Clause{Row: describe(alone), Residual: describe(residual)}
	for i := 0; i < len(residual) && test.Equality == nil && c.plan.Form.indexesRuns(); i++ {
		if row, history := sides(residual[i].Node); row != nil {
			rest := slices.Delete(slices.Clone(residual), i, i+1)
			test.Equality = &Equality{
				Row: expr.Compile(row), History: expr.Compile(history),
				Rest:    expr.CompileCondition(nodes(rest)...),
				Follows: follows(history), RestReads: len(expr.ReadsOf(nodes(rest)...).List) > 0, RestLastOf: lastOf(rest),
			}
			note.Equality, note.Residual = describe(residual[i:i+1]), describe(rest)
		}
	}
	c.plan.Intake.Notes.Clauses = append(c.plan.Intake.Notes.Clauses, note)
	return test
}

// lastOf returns Test.LastOf for a condition.
func lastOf(conjuncts []conjunct) uint64 {
	names := expr.Any
	for _, c := range conjuncts {
		c.Walk(func(n *expr.Node) {
			// The row on offer counts as the last of its own name, so the last one taken is then at offset 1.
			if isLast := n.Op == expr.OpLast && (n.Offered && n.Offset == 1 || !n.Offered && n.Offset == 0); isLast {
				names &= n.Set
			} else if n.Op == expr.OpLast || n.Op == expr.OpFirst || n.Op == expr.OpAggregate {
				names = 0
			}
		})
	}
	return names
}

// follows returns Equality.Follows for the history's side. The first row of a name stays what it is.
func follows(side *expr.Node) (names uint64) {
	side.Walk(func(n *expr.Node) {
		if n.Op == expr.OpLast || n.Op == expr.OpAggregate || n.Op == expr.OpFirst && n.Offset > 0 {
			names |= n.Set
		}
	})
	return names
}

// sides returns the sides of an equality between the row alone and the history alone, or nil.
func sides(n *expr.Node) (row, history *expr.Node) {
	if !n.Is("=") || n.Has(expr.OpUser) {
		return nil, nil
	}
	if row, history = n.Args[0], n.Args[1]; row.UsesHistory() {
		row, history = history, row
	}
	if row.UsesHistory() || !row.UsesRow() || history.UsesRow() {
		return nil, nil
	}
	return row, history
}
