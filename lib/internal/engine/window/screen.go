package window

import (
	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/stream/chunk"
)

// screen is the loosest of the limits with which several conditions start, as `size > 10` is for `size > 90` too.
// It is tested once for all rules, and each of those conditions starts from the rows that it has passed.
type screen struct {
	index   int
	term    expr.Term
	members int
}

// screened is the rows of a strip that a screen has passed.
type screened struct {
	epoch uint64
	rows  chunk.Selection
}

// newScreens returns the screens by the first terms that they serve, and how many there are.
func newScreens(plans []*rule.Plan) (map[*expr.Comparison]*screen, int) {
	type family struct {
		field *rule.Field
		kind  event.Kind
		above bool
	}
	byFamily, byTerm := map[family]*screen{}, map[*expr.Comparison]*screen{}
	add := func(in *rule.Intake, terms []expr.Term) {
		if len(terms) == 0 || terms[0].Comparison == nil {
			return
		}
		m, field := terms[0].Comparison, in.Slots[terms[0].Slots[0]].Field
		kind, above, isLimit := m.Limit()
		if field == nil || !isLimit {
			return
		}
		s := byFamily[family{field, kind, above}]
		if s == nil {
			s = &screen{index: len(byFamily), term: expr.Term{Comparison: m, Screen: true}}
			byFamily[family{field, kind, above}] = s
		}
		s.term.Comparison, s.members, byTerm[m] = s.term.Comparison.Widen(m), s.members+1, s
	}
	for _, plan := range plans {
		add(&plan.Intake, plan.Intake.Where)
		for _, check := range plan.Intake.Checks {
			add(&plan.Intake, check.Terms)
		}
	}
	return byTerm, len(byFamily)
}

// minMembers is the number of conditions from which a screen saves more than it costs.
const minMembers = 3

// screen returns the rows from which the term at hand, which reads that column, must start in place of the whole strip.
func (e *evaluator) screen(column *chunk.Column, rows chunk.Selection) chunk.Selection {
	term := e.term
	s := e.screens[term.Comparison]
	if s == nil || s.members < minMembers {
		return rows
	}
	passed := &e.screened[s.index]
	if passed.epoch != e.began {
		e.term = &s.term
		passed.epoch, passed.rows = e.began, s.term.Comparison.Narrow(e.chunk, column, nil, rows, reach(passed.rows, len(rows)), e)
		e.term = term
	}
	return passed.rows
}
