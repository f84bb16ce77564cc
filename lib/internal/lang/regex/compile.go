package regex

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

type op uint8

const (
	accept  op = iota
	literal    // text
	run        // from least to most characters of class
	choice     // next, or else other
	edge       // the start or the end of group
	assert     // empty
)

// node is one step of a pattern, and leads to what must match after it.
type node struct {
	op          op
	next, other *node

	text        string
	class       *class
	least, most int // most is -1 for no limit
	lazy        bool
	follower    int // the byte that must come after a run, or -1
	group, side int
	empty       syntax.EmptyOp
}

func (n *node) pastEdges() *node {
	for n.op == edge {
		n = n.next
	}
	return n
}

var assertions = map[syntax.Op]syntax.EmptyOp{
	syntax.OpBeginLine: syntax.EmptyBeginLine, syntax.OpEndLine: syntax.EmptyEndLine,
	syntax.OpBeginText: syntax.EmptyBeginText, syntax.OpEndText: syntax.EmptyEndText,
	syntax.OpWordBoundary: syntax.EmptyWordBoundary, syntax.OpNoWordBoundary: syntax.EmptyNoWordBoundary,
}

// compile returns the node that matches re and goes on to next.
func compile(re *syntax.Regexp, next *node) *node {
	switch re.Op {
	case syntax.OpEmptyMatch:
		return next
	case syntax.OpLiteral:
		if isPlain(re) {
			return &node{op: literal, text: string(re.Rune), next: next}
		}
		for _, r := range slices.Backward(re.Rune) {
			next = newRun(classOfRune(r, re.Flags), 1, 1, false, next)
		}
		return next
	case syntax.OpCapture:
		end := &node{op: edge, group: re.Cap, side: 1, next: next}
		return &node{op: edge, group: re.Cap, next: compile(re.Sub[0], end)}
	case syntax.OpConcat:
		for _, sub := range slices.Backward(re.Sub) {
			next = compile(sub, next)
		}
		return next
	case syntax.OpAlternate:
		rest := compile(re.Sub[len(re.Sub)-1], next)
		for _, sub := range slices.Backward(re.Sub[:len(re.Sub)-1]) {
			rest = &node{op: choice, next: compile(sub, next), other: rest}
		}
		return rest
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		return compileRepeat(re, next)
	}
	if empty, ok := assertions[re.Op]; ok {
		return &node{op: assert, empty: empty, next: next}
	}
	return newRun(classOf(re), 1, 1, false, next)
}

func newRun(c *class, least, most int, lazy bool, next *node) *node {
	n := &node{op: run, class: c, least: least, most: most, lazy: lazy, next: next, follower: -1}
	if after := next.pastEdges(); after.op == literal {
		n.follower = int(after.text[0])
	}
	return n
}

// bounds returns how often re takes its operand, if it is a repeat, and else 1 and 1.
func bounds(re *syntax.Regexp) (least, most int) {
	switch re.Op {
	case syntax.OpStar:
		return 0, -1
	case syntax.OpPlus:
		return 1, -1
	case syntax.OpQuest:
		return 0, 1
	case syntax.OpRepeat:
		return re.Min, re.Max
	}
	return 1, 1
}

func compileRepeat(re *syntax.Regexp, next *node) *node {
	least, most := bounds(re)
	sub, lazy := re.Sub[0], re.Flags&syntax.NonGreedy != 0
	if c := classOf(sub); c != nil {
		return newRun(c, least, most, lazy, next)
	}
	choose := func(n, again *node) *node {
		if n.next, n.other = again, next; lazy {
			n.next, n.other = next, again
		}
		return n
	}
	rest := next
	if most < 0 {
		loop := &node{op: choice}
		body := compile(sub, loop)
		if rest = choose(loop, body); least > 0 { // the body serves twice, or nested repeats would double at each level
			rest, least = body, least-1
		}
	}
	for range max(most-least, 0) {
		rest = choose(&node{op: choice}, compile(sub, rest))
	}
	for range least {
		rest = compile(sub, rest)
	}
	return rest
}

// isPlain reports whether a literal matches its own bytes and no others. U+FFFD also matches any byte that is not UTF-8.
func isPlain(re *syntax.Regexp) bool {
	return !slices.ContainsFunc(re.Rune, func(r rune) bool {
		return r == utf8.RuneError || !utf8.ValidRune(r) || re.Flags&syntax.FoldCase != 0 && unicode.SimpleFold(r) != r
	})
}

// required returns the longest literal that it finds to be part of every match, or "".
func required(re *syntax.Regexp) (longest string) {
	if re.Op == syntax.OpLiteral && isPlain(re) {
		return string(re.Rune)
	}
	if least, _ := bounds(re); least > 0 && re.Op != syntax.OpAlternate {
		for _, sub := range re.Sub {
			if text := required(sub); len(text) > len(longest) {
				longest = text
			}
		}
	}
	return longest
}

// repeatsNothing reports whether re repeats something that can match empty text. RE2 and backtracking disagree about those.
func repeatsNothing(re *syntax.Regexp) bool {
	_, most := bounds(re)
	return most != 1 && canBeEmpty(re.Sub[0]) || slices.ContainsFunc(re.Sub, repeatsNothing)
}

func canBeEmpty(re *syntax.Regexp) bool {
	switch least, _ := bounds(re); re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, canBeEmpty)
	default:
		return least == 0 || !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !canBeEmpty(sub) })
	}
}
