// Package recognize matches MATCH_RECOGNIZE rules. It has no clock and no I/O.
//
// The matcher finds each window's preferred match. A window is a list of
// threads in order of preference, as in Pike's machine for regular expressions,
// and windows with the same list share one run. A run notes only where each of
// its threads came from; a window reads its match out of those notes when it ends.
//
// The selector walks each partition's windows in order, and applies what links
// them: AFTER MATCH SKIP, MATCH_NUMBER() and WITH UNMATCHED ROWS. It also measures
// the long matches that it keeps, from rows that the matcher lends.
package recognize

import (
	"slices"

	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/lang/syntax"
)

type operation uint8

const (
	opAccept operation = iota
	opTake             // waits for a row that satisfies a variable
	opEnd              // waits for the end of the partition
	opStart            // passes only before the partition's first row
	opChoose           // goes on at next and, less preferred, at other
	opEnter            // starts a turn of a repetition that may take no row
	opLeave            // ends that turn: at next if it took a row, else at other, past the repetition
)

// role is what a match does with a row.
type role struct {
	label    uint8
	excluded bool
}

// code returns the role as one byte, which is below 1<<roleBits.
func (r role) code() uint8 {
	if r.excluded {
		return r.label<<1 | 1
	}
	return r.label << 1
}

const roleBits = 7

// roleOf is the inverse of code. It reads only the lowest roleBits of its argument.
func roleOf(code int64) role { return role{uint8(code&(1<<roleBits-1)) >> 1, code&1 != 0} }

type instruction struct {
	op operation
	role
	next, other int32
}

// mayTake reports whether the instruction waits for one of those variables.
func (in instruction) mayTake(satisfied uint64) bool {
	return in.op == opTake && satisfied>>in.label&1 != 0
}

// program is a pattern with its counts and permutations written out. The parser bounds its size.
type program struct {
	code     []instruction
	entry    int32
	anchored bool // it has a ^
	labels   map[*syntax.Pattern]int
}

func compile(plan *rule.Recognize) *program {
	p := &program{labels: plan.Labels}
	p.entry = p.pattern(plan.Pattern, p.add(instruction{op: opAccept}), false)
	return p
}

func (p *program) add(in instruction) int32 {
	p.code = append(p.code, in)
	return int32(len(p.code) - 1)
}

// pattern adds code that matches node and goes on at next, and returns where it starts.
func (p *program) pattern(node *syntax.Pattern, next int32, excluded bool) int32 {
	switch node.Kind {
	case syntax.PatternVariable:
		return p.add(instruction{op: opTake, role: role{uint8(p.labels[node]), excluded}, next: next})
	case syntax.PatternStart:
		p.anchored = true
		return p.add(instruction{op: opStart, next: next})
	case syntax.PatternEnd:
		return p.add(instruction{op: opEnd, next: next})
	case syntax.PatternExclude:
		return p.pattern(node.Parts[0], next, true)
	case syntax.PatternRepeat:
		return p.repetition(node, next, excluded)
	case syntax.PatternPermute:
		return p.permutation(nil, node.Parts, next, excluded)
	case syntax.PatternAlternation:
		return p.choice(len(node.Parts), func(i int) int32 { return p.pattern(node.Parts[i], next, excluded) })
	}
	return p.concatenation(node.Parts, next, excluded)
}

func (p *program) concatenation(parts []*syntax.Pattern, next int32, excluded bool) int32 {
	for _, part := range slices.Backward(parts) {
		next = p.pattern(part, next, excluded)
	}
	return next
}

// choice joins n branches, the first preferred.
func (p *program) choice(n int, branch func(int) int32) int32 {
	rest := branch(n - 1)
	for i := n - 2; i >= 0; i-- {
		rest = p.add(instruction{op: opChoose, next: branch(i), other: rest})
	}
	return rest
}

// permutation writes each order out whole: with shared prefixes, a choice
// inside the first part would count for more than the order of the others.
func (p *program) permutation(placed, left []*syntax.Pattern, next int32, excluded bool) int32 {
	if len(left) == 0 {
		return p.concatenation(placed, next, excluded)
	}
	return p.choice(len(left), func(i int) int32 {
		return p.permutation(slices.Concat(placed, left[i:i+1]), slices.Concat(left[:i], left[i+1:]), next, excluded)
	})
}

// repetition builds its turns from the last to the first. As in SQL and Perl,
// a turn that takes no row is the last, once the minimum is met.
func (p *program) repetition(node *syntax.Pattern, exit int32, excluded bool) int32 {
	body := node.Parts[0]
	canBeEmpty := shortest(body) == 0
	turn := func(again int32) int32 {
		if !canBeEmpty {
			return p.pattern(body, again, excluded)
		}
		leave := p.add(instruction{op: opLeave, next: again, other: exit})
		return p.add(instruction{op: opEnter, next: p.pattern(body, leave, excluded)})
	}
	optional := func(turn int32) instruction {
		if node.Reluctant {
			return instruction{op: opChoose, next: exit, other: turn}
		}
		return instruction{op: opChoose, next: turn, other: exit}
	}

	entry := exit
	if node.Max == syntax.Unbounded {
		loop := p.add(instruction{})
		entry = turn(loop)
		if p.code[loop] = optional(entry); node.Min == 0 {
			return loop
		}
	} else {
		for range node.Max - node.Min {
			entry = p.add(optional(turn(entry)))
		}
		if node.Min > 0 {
			entry = turn(entry)
		}
	}
	for range node.Min - 1 {
		entry = p.pattern(body, entry, excluded)
	}
	return entry
}

// shortest returns the fewest rows that a match of node can have.
func shortest(node *syntax.Pattern) (rows int) {
	if node.Kind == syntax.PatternVariable {
		return 1
	}
	for i, part := range node.Parts {
		if node.Kind == syntax.PatternAlternation && i > 0 {
			rows = min(rows, shortest(part))
		} else {
			rows += shortest(part)
		}
	}
	if node.Kind == syntax.PatternRepeat {
		rows *= node.Min
	}
	return rows
}
