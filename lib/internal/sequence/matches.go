package sequence

import (
	"cmp"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/expr"
)

// matches collects the runs that one row or deadline completes, to emit them in order.
type matches struct {
	complete []completeRun
	taken    []expr.Taken
	values   []event.Value
}

type completeRun struct {
	history *node
	opener  *expr.Row
	rows    []expr.Taken // only while sorting
}

func (m *Matcher) found(r *run) {
	m.complete = append(m.complete, completeRun{history: r.history, opener: r.window.opener.row})
}

// report emits each match as its output values, followed, if the selector
// needs them, by the Seq and time of its last row.
func (m *Matcher) report(at event.Point) {
	if len(m.complete) == 0 {
		return
	}
	if len(m.complete) > 1 {
		m.sort()
	}
	s := m.plan.Sequence
	for _, c := range m.complete {
		if m.env.History = c.history; s.Having != nil && !s.Having(m.env) {
			continue
		}
		m.values = m.plan.AppendOutput(m.values[:0], m.env, c.opener)
		if last := c.history.row; s.SkipPastLast {
			m.values = append(m.values, event.Int(int64(last.Seq)), event.Int(last.Time))
		}
		m.emit(at, c.opener.Seq, m.values)
	}
	clear(m.complete)
	m.complete = m.complete[:0]
}

// sort orders matches by opener. Only within a window do their other rows matter.
func (m *matches) sort() {
	slices.SortFunc(m.complete, func(a, b completeRun) int { return cmp.Compare(a.opener.Seq, b.opener.Seq) })
	for rest := m.complete; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].opener == rest[0].opener {
			n++
		}
		if n > 1 {
			m.sortByRows(rest[:n])
		}
		rest = rest[n:]
	}
}

func (m *matches) sortByRows(runs []completeRun) {
	for i := range runs {
		start := len(m.taken)
		m.taken = runs[i].history.Append(m.taken, allNames)
		runs[i].rows = m.taken[start:]
	}
	slices.SortFunc(runs, func(a, b completeRun) int {
		if order := slices.CompareFunc(a.rows, b.rows, func(a, b expr.Taken) int { return cmp.Compare(a.Row.Seq, b.Row.Seq) }); order != 0 {
			return order
		}
		// Two runs can take the same rows under different names.
		return slices.CompareFunc(a.rows, b.rows, func(a, b expr.Taken) int { return cmp.Compare(a.Label, b.Label) })
	})
	clear(m.taken)
	m.taken = m.taken[:0]
}
