package rule

import (
	"fmt"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/expr"
	"github.com/cep/cep/lib/internal/syntax"
)

// hint notes that a field, which may be nil, looks like a slip for something of a step's.
func (c *compiler) hint(f *Field, written []syntax.Name) {
	if f == nil || f.Hint != "" {
		return
	}
	if first := written[0].Text; len(written) == 1 && c.find(written[0]) >= 0 {
		f.Hint = fmt.Sprintf("for the events that %s took, write %[1]s.FIELD or COUNT(%[1]s.*)", first)
	} else if len(written) > 1 && c.labels > 0 {
		nearest, _ := Nearest(first, c.variableNames())
		f.Hint = fmt.Sprintf("nor is %s in the pattern, whose nearest name is %s", first, nearest)
	}
}

// doubt warns of a comparison that is allowed, but that cannot be what its author meant.
func (c *compiler) doubt(e *syntax.Binary, left, right *expr.Node) {
	if !slices.Contains([]string{"=", "!=", "<", "<=", ">", ">="}, e.Op) || len(c.set.Warnings) == MaxWarnings {
		return
	}
	if left.Op == expr.OpConstant {
		left, right = right, left
	}
	var problem string
	switch have, want := right.Value.Kind(), temporalKind(left); {
	case right.Op != expr.OpConstant:
	case have == event.KindNull:
		problem = "a comparison with NULL is never TRUE; write IS NULL or IS NOT NULL"
	case want == event.KindTime && have != want:
		problem = "this compares a time with something else; write a time as TIMESTAMP '2026-03-02 09:00:00'"
	case want == event.KindDuration && have != want:
		problem = "this compares a duration with something else; give it a unit, as in 5s"
	}
	if problem != "" {
		c.set.Warnings = append(c.set.Warnings, e.Place()+": "+problem)
	}
}

// temporalKind tells an event's time, and the difference of two, from all else.
func temporalKind(n *expr.Node) event.Kind {
	switch {
	case n.Op == expr.OpTime:
		return event.KindTime
	case n.Op == expr.OpFirst || n.Op == expr.OpLast:
		return temporalKind(n.Args[0])
	case n.Is("-") && temporalKind(n.Args[1]) == event.KindTime:
		return event.KindDuration
	}
	return event.KindNull
}
