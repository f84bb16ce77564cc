package recognize

import (
	"slices"

	"github.com/cep/cep/lib/internal/lang/expr"
)

// span is a stretch of rows with one role. It ends where the next begins.
type span struct {
	before *span
	from   place
	role
}

// history is the rows from start up to end, and their roles. Spans never change, so histories share them.
type history struct {
	start, end place
	last       *span
}

// with returns h and one more row.
func (h history) with(r role) history {
	if h.last == nil || h.last.role != r {
		h.last = &span{h.last, h.end, r}
	}
	h.end++
	return h
}

// view shows a history to expressions, as an expr.History and an expr.Partition.
type view struct {
	history
	rows *partition
}

func (v *view) taken(i place, s *span) expr.Taken {
	return expr.Taken{Row: &v.rows.at(i).Row, Label: int(s.label)}
}

// Count implements expr.History.
func (v *view) Count(set uint64) (count int) {
	if set == expr.Any {
		return v.end - v.start
	}
	for s, end := v.last, v.end; s != nil; s, end = s.before, s.from {
		if set>>s.label&1 != 0 {
			count += end - s.from
		}
	}
	return count
}

// First implements expr.History.
func (v *view) First(set uint64, n int) expr.Taken {
	if count := v.Count(set); n < count {
		return v.Last(set, count-1-n)
	}
	return expr.Taken{}
}

// Last implements expr.History.
func (v *view) Last(set uint64, n int) expr.Taken {
	for s, end := v.last, v.end; s != nil; s, end = s.before, s.from {
		if set>>s.label&1 == 0 {
			continue
		}
		if n < end-s.from {
			return v.taken(end-1-n, s)
		}
		n -= end - s.from
	}
	return expr.Taken{}
}

// Stretches implements expr.History.
func (v *view) Stretches(list []expr.Stretch, set uint64) []expr.Stretch {
	had := len(list)
	for s, end := v.last, v.end; s != nil; s, end = s.before, s.from {
		if set>>s.label&1 != 0 && s.from < end {
			list = append(list, expr.Stretch{Tape: v.rows, From: s.from, To: end, Label: int(s.label)})
		}
	}
	slices.Reverse(list[had:])
	return list
}

// Near implements expr.Partition. It hides rows before the history, because
// whether those are still here depends on other windows.
func (v *view) Near(row *expr.Row, n int) expr.Taken {
	switch i := v.rows.find(row.Seq) + n; {
	case i < v.start || i >= v.rows.end:
		return expr.Taken{}
	case i < v.end:
		return v.Last(expr.Any, v.end-1-i)
	default:
		return expr.Taken{Row: &v.rows.at(i).Row, Label: expr.NoLabel}
	}
}
