package sequence

import (
	"cmp"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/loan"
	"github.com/cep/cep/lib/internal/lang/expr"
)

// matches collects the runs that one row or deadline completes, to emit them in order.
type matches struct {
	complete    []completeRun
	values      []event.Value
	nodes       []node         // for histories that end with their report
	left, right []expr.Stretch // of the two matches being compared
	lent        []loan.Stretch
}

type completeRun struct {
	history *node
	opener  *expr.Row
}

// brief returns n nodes that are good until the next report.
func (m *matches) brief(n int) []node {
	if len(m.nodes)+n > cap(m.nodes) {
		m.nodes = make([]node, 0, 2*cap(m.nodes)+n)
	}
	m.nodes = m.nodes[:len(m.nodes)+n]
	return m.nodes[len(m.nodes)-n:]
}

// report emits each match as its output values, or as its key if it lends its rows.
func (m *Matcher) report(at event.Point) {
	if len(m.complete) == 0 {
		return
	}
	slices.SortFunc(m.complete, m.compare)
	s := m.form
	for _, c := range m.complete {
		if m.env.History = c.history; m.env.Err != nil || s.Having != nil && !s.Having(m.env) {
			continue
		}
		if m.lend != nil && c.history.Count(expr.Any) > loan.Short {
			m.values = m.appendLast(m.plan.AppendKey(m.values[:0], c.opener), c.history)
			m.lendMatch(at, c)
		} else {
			m.values = m.appendLast(m.plan.AppendOutput(m.values[:0], m.env, c.opener), c.history)
			m.emit(at, c.opener.Seq, m.values)
		}
	}
	m.complete, m.nodes = emptied(m.complete), m.nodes[:0]
}

// appendLast appends the Seq and time of a match's last row, if the selector needs them.
func (m *Matcher) appendLast(values []event.Value, history *node) []event.Value {
	if !m.form.SkipPastLast {
		return values
	}
	last := history.back(0)
	return append(values, event.Int(int64(last.Seq)), event.Int(last.Time))
}

func (m *Matcher) lendMatch(at event.Point, c completeRun) {
	m.left = c.history.Stretches(m.left[:0], expr.Any)
	for _, s := range m.left {
		lent, _ := s.Tape.(loan.Tape)
		m.lent = append(m.lent, loan.Stretch{Tape: lent, Only: s.Only, From: s.From, To: s.To, Label: s.Label})
	}
	m.lend(at, c.opener.Seq, m.values, m.lent)
	m.left, m.lent = emptied(m.left), emptied(m.lent)
}

// compare orders matches by their rows, first to last. Two runs can take the
// same rows under different names, and are then ordered by those.
func (m *matches) compare(a, b completeRun) (byNames int) {
	if a.opener != b.opener {
		return cmp.Compare(a.opener.Seq, b.opener.Seq)
	}
	m.left, m.right = a.history.Stretches(m.left[:0], expr.Any), b.history.Stretches(m.right[:0], expr.Any)
	left, right := m.left, m.right
	for len(left) > 0 && len(right) > 0 {
		x, y, same := &left[0], &right[0], 1
		if x.Tape != nil && x.Tape == y.Tape && x.From == y.From {
			same = min(x.To, y.To) - x.From
		} else if byRows := cmp.Compare(x.At(x.From).Row.Seq, y.At(y.From).Row.Seq); byRows != 0 {
			return byRows
		}
		byNames = cmp.Or(byNames, cmp.Compare(x.Label, y.Label))
		if x.From += same; x.From == x.To {
			left = left[1:]
		}
		if y.From += same; y.From == y.To {
			right = right[1:]
		}
	}
	return cmp.Or(cmp.Compare(len(left), len(right)), byNames)
}
