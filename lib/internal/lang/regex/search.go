package regex

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// search is the state of one attempt to match.
type search struct {
	text  string
	group int    // the only one whose edges are noted
	edges [2]int // where that group starts and ends
	steps int    // that are left; negative once the search has given up
}

// match returns the end of the preferred match of n at that place, or -1.
func (s *search) match(n *node, at, depth int) int {
	if depth > maxDepth {
		s.steps = -1
	}
	for ; ; n = n.next {
		if s.steps--; s.steps < 0 {
			return -1
		}
		switch n.op {
		case accept:
			return at
		case literal:
			if at == len(s.text) || s.text[at] != n.text[0] || !strings.HasPrefix(s.text[at:], n.text) {
				return -1
			}
			at += len(n.text)
		case run:
			start, count := at, 0
			if n.least > 0 {
				if at, count = n.class.span(s.text, at, n.least); count < n.least {
					s.steps -= count
					return -1
				}
			}
			if s.steps -= at - start; n.lazy {
				return s.matchFewest(n, at, depth)
			} else if n.most != n.least {
				return s.matchMost(n, at, depth)
			}
		case choice:
			if end := s.match(n.next, at, depth+1); end >= 0 {
				return end
			}
			return s.match(n.other, at, depth+1)
		case edge:
			if n.group == s.group {
				return s.matchEdge(n, at, depth)
			}
		case assert:
			if s.context(at)&n.empty == 0 {
				return -1
			}
		}
	}
}

func (s *search) matchEdge(n *node, at, depth int) int {
	before := s.edges[n.side]
	s.edges[n.side] = at
	end := s.match(n.next, at, depth+1)
	if end < 0 {
		s.edges[n.side] = before
	}
	return end
}

func (s *search) mayFollow(n *node, at int) bool {
	return n.follower < 0 || at < len(s.text) && int(s.text[at]) == n.follower
}

// matchMost goes on with a run that has taken the least that it must. It takes all it can, and gives back one character at a time.
func (s *search) matchMost(n *node, from, depth int) int {
	at, count := n.class.span(s.text, from, n.most-n.least)
	for s.steps -= count; s.steps >= 0; {
		if s.mayFollow(n, at) {
			if end := s.match(n.next, at, depth+1); end >= 0 {
				return end
			}
		}
		if at == from {
			break
		} else if s.text[at-1] < utf8.RuneSelf {
			at--
		} else {
			_, size := utf8.DecodeLastRuneInString(s.text[from:at])
			at -= size
		}
	}
	return -1
}

// matchFewest is matchMost for a lazy run, which takes one more character at a time.
func (s *search) matchFewest(n *node, at, depth int) int {
	for count, taken := n.least, 1; taken == 1 && s.steps >= 0; count++ {
		if s.steps--; s.mayFollow(n, at) {
			if end := s.match(n.next, at, depth+1); end >= 0 {
				return end
			}
		}
		if count == n.most {
			break
		}
		at, taken = n.class.span(s.text, at, 1)
	}
	return -1
}

// context returns the assertions that hold at a place. They tell only ASCII characters apart, so bytes will do.
func (s *search) context(at int) syntax.EmptyOp {
	before, after := rune(-1), rune(-1)
	if at > 0 {
		before = rune(s.text[at-1])
	}
	if at < len(s.text) {
		after = rune(s.text[at])
	}
	return syntax.EmptyOpContext(before, after)
}

// class is a set of characters.
type class struct {
	ascii  [256]bool // false from 128 on, so that any byte may index it
	ranges []rune    // pairs of first and last, in order
}

// classOf returns the class of an expression that matches one character, and nil for any other.
func classOf(re *syntax.Regexp) *class {
	switch {
	case re.Op == syntax.OpCharClass || re.Op == syntax.OpNoMatch:
		return newClass(re.Rune...)
	case re.Op == syntax.OpAnyChar:
		return newClass(0, unicode.MaxRune)
	case re.Op == syntax.OpAnyCharNotNL:
		return newClass(0, '\n'-1, '\n'+1, unicode.MaxRune)
	case re.Op == syntax.OpLiteral && len(re.Rune) == 1:
		return classOfRune(re.Rune[0], re.Flags)
	}
	return nil
}

func classOfRune(r rune, flags syntax.Flags) *class {
	ranges := []rune{r, r}
	for other := unicode.SimpleFold(r); other != r && flags&syntax.FoldCase != 0; other = unicode.SimpleFold(other) {
		ranges = append(ranges, other, other)
	}
	slices.Sort(ranges)
	return newClass(ranges...)
}

func newClass(ranges ...rune) *class {
	c := &class{ranges: ranges}
	for pair := range slices.Chunk(ranges, 2) {
		for r := pair[0]; r <= min(pair[1], utf8.RuneSelf-1); r++ {
			c.ascii[r] = true
		}
	}
	return c
}

// span passes up to most characters of the class, or any number if most is negative.
func (c *class) span(text string, at, most int) (end, count int) {
	for ; at < len(text) && count != most; count++ {
		if c.ascii[text[at]] {
			at++
			continue
		} else if text[at] < utf8.RuneSelf {
			break
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		if i, found := slices.BinarySearch(c.ranges, r); !found && i%2 == 0 {
			break
		}
		at += size
	}
	return at, count
}
