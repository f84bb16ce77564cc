// Package regex matches regular expressions exactly as package regexp does, and
// several times faster on the patterns that people write for logs. It looks for
// a pattern's literals first, and then backtracks over whole literals and runs
// of a class. A search that takes more than a few steps for each byte is handed
// to package regexp, so the time stays linear in the length of the text.
package regex

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// Pattern is a compiled regular expression. Any number of goroutines may share one.
type Pattern struct {
	linear   *regexp.Regexp
	start    *node               // nil if only linear can match the pattern
	first    *node               // the first node that does more than note a group's edge
	required string              // every match has this text in it
	starts   [utf8.RuneSelf]bool // the ASCII characters with which a match may start
}

// Compile parses a pattern in RE2's syntax. Its errors are those of package regexp.
func Compile(text string) (*Pattern, error) {
	linear, err := regexp.Compile(text)
	if err != nil {
		return nil, err
	}
	tree, _ := syntax.Parse(text, syntax.Perl) // regexp has just parsed it so
	p := &Pattern{linear: linear, required: required(tree)}
	if !repeatsNothing(tree) {
		p.start = compile(tree, &node{op: accept})
		p.noteStarts(p.start, map[*node]bool{})
		if p.first = p.start.pastEdges(); p.first.op == literal && p.first.text == p.required {
			p.required = "" // the search for a start finds it
		}
	}
	return p, nil
}

// noteStarts adds the characters with which n may start.
func (p *Pattern) noteStarts(n *node, seen map[*node]bool) {
	for ; n != nil && !seen[n]; n = n.next {
		seen[n] = true
		for c := range p.starts {
			p.starts[c] = p.starts[c] || n.op == accept || n.op == literal && n.text[0] == byte(c) || n.op == run && n.class.ascii[c]
		}
		if n.op == literal || n.op == run && n.least > 0 {
			return
		}
		p.noteStarts(n.other, seen)
	}
}

// String returns the pattern's text.
func (p *Pattern) String() string { return p.linear.String() }

// Groups returns the number of the pattern's groups.
func (p *Pattern) Groups() int { return p.linear.NumSubexp() }

// Matches reports whether the pattern matches somewhere in text.
func (p *Pattern) Matches(text string) bool {
	s := search{text: text}
	if found := p.run(&s); s.steps >= 0 {
		return found
	}
	return p.linear.MatchString(text)
}

// Find returns what a group of the leftmost match took. Group 0 is the whole match.
func (p *Pattern) Find(text string, group int) (taken string, found bool) {
	s := search{text: text, group: group, edges: [2]int{-1, -1}}
	if found = p.run(&s); s.steps < 0 {
		all := p.linear.FindStringSubmatchIndex(text)
		if found = all != nil; found {
			s.edges = [2]int(all[2*group:])
		}
	}
	if !found || s.edges[0] < 0 {
		return "", false
	}
	return text[s.edges[0]:s.edges[1]], true
}

// Backtracking gives up beyond these. Package regexp takes longer for one byte than backtracking for stepsPerByte steps.
const (
	stepsPerByte = 8
	spareSteps   = 64
	maxDepth     = 500
)

// run tries each place at which a match may start. The outcome means nothing if s.steps is then negative.
func (p *Pattern) run(s *search) bool {
	if p.required != "" && !strings.Contains(s.text, p.required) {
		return false
	} else if p.start == nil {
		s.steps = -1
		return false
	}
	s.steps = spareSteps + stepsPerByte*len(s.text)
	first := p.first
	anchored := first.op == assert && first.empty == syntax.EmptyBeginText
	for at := 0; s.steps >= 0; {
		if first.op == literal {
			skipped := strings.Index(s.text[at:], first.text)
			if at += skipped; skipped < 0 {
				return false
			}
		}
		for !anchored && at < len(s.text) && s.text[at] < utf8.RuneSelf && !p.starts[s.text[at]] {
			at++
		}
		if end := s.match(p.start, at, 0); end >= 0 {
			if s.group == 0 {
				s.edges = [2]int{at, end}
			}
			return true
		}
		if first.op == run && first.most < 0 { // a later start in the same run could only end where this one has failed
			at, _ = first.class.span(s.text, at, -1)
		}
		if at == len(s.text) || anchored {
			return false
		}
		_, size := utf8.DecodeRuneInString(s.text[at:])
		at += size
	}
	return false
}
