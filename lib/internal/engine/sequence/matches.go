package sequence

import (
	"cmp"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/expr"
)

// matches collects the runs that one row or deadline completes, to emit them in order.
type matches struct {
	complete []completeRun
	values   []event.Value
	nodes    []node // for histories that end with their report
}

type completeRun struct {
	history *node
	opener  *expr.Row
}

func (m *Matcher) found(r *run) {
	m.complete = append(m.complete, completeRun{history: r.history, opener: r.window.opener.row})
}

// brief returns n nodes that are good until the next report.
func (m *matches) brief(n int) []node {
	if len(m.nodes)+n > cap(m.nodes) {
		m.nodes = make([]node, 0, 2*cap(m.nodes)+n)
	}
	m.nodes = m.nodes[:len(m.nodes)+n]
	return m.nodes[len(m.nodes)-n:]
}

// report emits each match as its output values, followed, if the selector
// needs them, by the Seq and time of its last row.
func (m *Matcher) report(at event.Point) {
	if len(m.complete) == 0 {
		return
	}
	slices.SortFunc(m.complete, compare)
	s := m.form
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
	m.complete, m.nodes = m.complete[:0], m.nodes[:0]
}

// compare orders matches by their rows, first to last.
func compare(a, b completeRun) int {
	if a.opener != b.opener {
		return cmp.Compare(a.opener.Seq, b.opener.Seq)
	}
	// Going back from the ends, the last difference that is met is the first.
	x, y := a.history, b.history
	byRows, byNames := cmp.Compare(x.length, y.length), 0
	for x.length > y.length {
		x = x.previous
	}
	for y.length > x.length {
		y = y.previous
	}
	for ; x != y; x, y = x.previous, y.previous {
		if x.seq != y.seq {
			byRows = cmp.Compare(x.seq, y.seq)
		} else if x.label != y.label {
			byNames = cmp.Compare(x.label, y.label) // two runs can take the same rows under different names
		}
	}
	return cmp.Or(byRows, byNames)
}
