package sequence

import (
	"slices"

	"github.com/cep/cep/lib/internal/expr"
)

// node is the last row that a run has taken, and through its links the whole
// history. Copies of a run share it, so it never changes. A name's rows follow
// each other, so most questions skip from name to name. nil is no rows.
type node struct {
	row      *expr.Row
	previous *node
	first    *node // of its name
	label    int32
	count    int32 // of its name's rows, up to this one
}

func (n *node) push(row *expr.Row, label int) *node {
	next := &node{row: row, previous: n, label: int32(label), count: 1}
	if next.first = next; n != nil && n.label == next.label {
		next.first, next.count = n.first, n.count+1
	}
	return next
}

// pushAll returns n followed by the rows of another history.
func (n *node) pushAll(rest *node) *node {
	if rest == nil {
		return n
	}
	return n.pushAll(rest.previous).push(rest.row, int(rest.label))
}

func (n *node) in(set uint64) bool { return set>>uint(n.label)&1 != 0 }

func (n *node) taken() expr.Taken { return expr.Taken{Row: n.row, Label: int(n.label)} }

// Count implements expr.History.
func (n *node) Count(set uint64) (count int) {
	for ; n != nil; n = n.first.previous {
		if n.in(set) {
			count += int(n.count)
		}
	}
	return count
}

// First implements expr.History.
func (n *node) First(set uint64, offset int) expr.Taken {
	if back := n.Count(set) - 1 - offset; back >= 0 {
		return n.Last(set, back)
	}
	return expr.Taken{}
}

// Last implements expr.History.
func (n *node) Last(set uint64, offset int) expr.Taken {
	for ; n != nil; n = n.first.previous {
		switch {
		case !n.in(set):
		case offset >= int(n.count):
			offset -= int(n.count)
		case offset > 0 && offset == int(n.count)-1:
			return n.first.taken()
		default:
			for ; offset > 0; offset-- {
				n = n.previous
			}
			return n.taken()
		}
	}
	return expr.Taken{}
}

// Append implements expr.History.
func (n *node) Append(list []expr.Taken, set uint64) []expr.Taken {
	start := len(list)
	for n != nil {
		if !n.in(set) {
			n = n.first.previous
			continue
		}
		list, n = append(list, n.taken()), n.previous
	}
	slices.Reverse(list[start:])
	return list
}
