package sequence

import (
	"slices"

	"github.com/cep/cep/lib/internal/lang/expr"
)

// node is the last thing that a run has taken, and through its links the whole
// history: one row, or the rows of a repeating step. Copies of a run share
// nodes, so only the last node of a run ever changes. nil is no rows.
type node struct {
	previous *node
	row      *expr.Row
	stretch  *stretch // in place of row
	label    int8
}

// stretch is the rows of a tape from one place up to another.
type stretch struct {
	tape     *tape
	from, to int
}

// growing is the end of a stretch that takes every row that its tape gets.
const growing = -1

func (s *stretch) end() int {
	if s.to == growing {
		return len(s.tape.rows)
	}
	return s.to
}

// withRow returns the history n followed by a row.
func (n *node) withRow(row *expr.Row, label int) *node {
	return &node{previous: n, row: row, label: int8(label)}
}

// withStretch returns the history n followed by a stretch.
func (n *node) withStretch(s stretch, label int) *node {
	both := &struct {
		node
		stretch
	}{node{previous: n, label: int8(label)}, s}
	both.node.stretch = &both.stretch
	return &both.node
}

// withAll returns n followed by another history, which has a row for each of nodes, and is made of those.
func (n *node) withAll(rest *node, nodes []node) *node {
	for i := len(nodes) - 1; i > 0; i, rest = i-1, rest.previous {
		nodes[i] = node{previous: &nodes[i-1], row: rest.row, label: rest.label}
	}
	nodes[0] = node{previous: n, row: rest.row, label: rest.label}
	return &nodes[len(nodes)-1]
}

// frozen returns a history that stays what n is now, however n's run goes on.
func (n *node) frozen() *node {
	if s := n.stretch; s != nil {
		return n.previous.withStretch(stretch{s.tape, s.from, s.end()}, int(n.label))
	}
	return n
}

func (n *node) in(set uint64) bool { return set>>uint(n.label)&1 != 0 }

func (n *node) length() int {
	if n.stretch == nil {
		return 1
	}
	return n.stretch.end() - n.stretch.from
}

// back returns the node's row that lies so many before its last.
func (n *node) back(offset int) *expr.Row {
	if n.stretch == nil {
		return n.row
	}
	return n.stretch.tape.rows[n.stretch.end()-1-offset]
}

func (n *node) lastSeq() uint64 { return n.back(0).Seq }

// labels returns the names that have taken a row.
func (n *node) labels() (set uint64) {
	for ; n != nil; n = n.previous {
		set |= 1 << uint(n.label)
	}
	return set
}

// Count implements expr.History.
func (n *node) Count(set uint64) (count int) {
	for ; n != nil; n = n.previous {
		if n.in(set) {
			count += n.length()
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
	for ; n != nil; n = n.previous {
		if !n.in(set) {
			continue
		} else if length := n.length(); offset >= length {
			offset -= length
			continue
		}
		return expr.Taken{Row: n.back(offset), Label: int(n.label)}
	}
	return expr.Taken{}
}

// Stretches implements expr.History.
func (n *node) Stretches(list []expr.Stretch, set uint64) []expr.Stretch {
	start := len(list)
	for ; n != nil; n = n.previous {
		switch s := n.stretch; {
		case !n.in(set):
		case s == nil:
			list = append(list, expr.Single(expr.Taken{Row: n.row, Label: int(n.label)}))
		default:
			list = append(list, expr.Stretch{Tape: s.tape, From: s.from, To: s.end(), Label: int(n.label)})
		}
	}
	slices.Reverse(list[start:])
	return list
}
