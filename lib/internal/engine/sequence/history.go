package sequence

import (
	"slices"

	"github.com/cep/cep/lib/internal/lang/expr"
)

// node is the last row that a run has taken, and through its links the whole
// history. Copies of a run share it, so it never changes. A name's rows follow
// each other, so most questions skip from name to name. nil is no rows.
type node struct {
	row      *expr.Row
	seq      uint64 // the row's, at hand
	previous *node
	first    *node // of its name
	length   int32 // of the history
	count    int32 // of its name's rows, up to this one
	label    int8
}

func (n *node) push(row *expr.Row, label int) *node {
	next := new(node)
	next.follow(n, row, row.Seq, int8(label))
	return next
}

func (n *node) follow(previous *node, row *expr.Row, seq uint64, label int8) {
	n.row, n.seq, n.previous, n.first, n.label, n.count, n.length = row, seq, previous, n, label, 1, 1
	if previous != nil {
		if n.length = previous.length + 1; previous.label == label {
			n.first, n.count = previous.first, previous.count+1
		}
	}
}

// pushAll returns n followed by the rows of another history. It makes them of nodes, which has one for each.
func (n *node) pushAll(rest *node, nodes []node) *node {
	if rest.previous != nil {
		n = n.pushAll(rest.previous, nodes)
	}
	next := &nodes[rest.length-1]
	next.follow(n, rest.row, rest.seq, rest.label)
	return next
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

// Stretches implements expr.History.
func (n *node) Stretches(list []expr.Stretch, set uint64) []expr.Stretch {
	start := len(list)
	for n != nil {
		if !n.in(set) {
			n = n.first.previous
			continue
		}
		list, n = append(list, expr.Single(n.taken())), n.previous
	}
	slices.Reverse(list[start:])
	return list
}
