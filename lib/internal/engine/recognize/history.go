package recognize

import (
	"slices"

	"github.com/cep/cep/lib/internal/lang/expr"
)

// span is consecutive rows with one role. It ends where the next begins.
type span struct {
	before *span
	from   place
	role
	depth int32 // how many spans are before this one, if with made it

	// These are caches of what the spans before this one hold.
	censuses *keptCensus
	memo     expr.Memo
}

// history is the rows from start up to end, and their roles. Spans never change, so histories share them.
type history struct {
	start, end place
	last       *span
}

// with returns h and one more row.
func (h history) with(r role) history {
	if h.last == nil {
		h.last = &span{from: h.end, role: r}
	} else if h.last.role != r {
		h.last = &span{before: h.last, from: h.end, role: r, depth: h.last.depth + 1}
	}
	h.end++
	return h
}

// view shows a history to expressions, as an expr.History, an expr.Chain and an expr.Partition.
type view struct {
	history
	rows *partition
}

func (v *view) taken(i place, s *span) expr.Taken {
	return expr.Taken{Row: &v.rows.at(i).Row, Label: int(s.label)}
}

// Count implements expr.History.
func (v *view) Count(set uint64) int {
	if set == expr.Any {
		return v.end - v.start
	}
	return v.census(set, 0).count
}

// First implements expr.History.
func (v *view) First(set uint64, n int) expr.Taken {
	if c := v.census(set, n); n < c.count {
		return v.taken(c.nth, c.nthSpan)
	}
	return expr.Taken{}
}

// Last implements expr.History.
func (v *view) Last(set uint64, n int) expr.Taken {
	for s, end := v.last.latest(set, v.end); s != nil; s, end = s.before.latest(set, s.from) {
		if n < end-s.from {
			return v.taken(end-1-n, s)
		}
		n -= end - s.from
	}
	return expr.Taken{}
}

// Stretches implements expr.History.
func (v *view) Stretches(list []expr.Stretch, set uint64) []expr.Stretch {
	return v.Recent(list, set, nil)
}

// Recent implements expr.Chain.
func (v *view) Recent(list []expr.Stretch, set uint64, n *expr.Node) []expr.Stretch {
	had := len(list)
	for s, end := v.last.latest(set, v.end); s != nil; s, end = s.before.latest(set, s.from) {
		list = append(list, expr.Stretch{Tape: v.rows, From: s.from, To: end, Label: int(s.label), Memo: &s.memo})
		if s.memo.Has(n) {
			break
		}
	}
	slices.Reverse(list[had:])
	return list
}

// Whole implements expr.Chain.
func (v *view) Whole() expr.Stretch {
	return expr.Stretch{Tape: v.rows, From: v.start, To: v.end, Label: expr.NoLabel}
}

// Near implements expr.Partition. It hides rows before the history, because
// whether those are still here depends on other windows.
func (v *view) Near(row *expr.Row, n int) expr.Taken {
	switch i := v.rows.find(row.Seq) + n; {
	case i < v.start || i >= v.rows.end:
		return expr.Taken{}
	case i < v.end && i-v.start < censusGap: // NEXT(FIRST(x)) must not walk back through every span
		return v.First(expr.Any, i-v.start)
	case i < v.end:
		return v.Last(expr.Any, v.end-1-i)
	default:
		return expr.Taken{Row: &v.rows.at(i).Row, Label: expr.NoLabel}
	}
}
