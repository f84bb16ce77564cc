package syntax

import "strings"

func (p *parser) sequence(r *Rule) {
	if p.accept("PARTITION") {
		p.expect("BY")
		r.PartitionBy = items(p, p.field)
	}
	if p.peek(0).among("MATCH_RECOGNIZE", "SELECT") {
		p.fail(p.here(), "MATCH_RECOGNIZE has its own PARTITION BY; move it inside the parentheses")
	}
	if p.peek(0).is("ORDER") {
		p.fail(p.here(), "a SEQUENCE has no ORDER BY, since events come in time order; cep-gen read --time chooses the field")
	}
	p.refuseLeadingClause()
	s := &Sequence{Position: p.here()}
	r.Sequence = s
	p.expect("SEQUENCE")
	s.Steps = bracketed(p, p.step)

	thinned := func(at Position) {
		if s.SkipPastLast || s.Suppress > 0 {
			p.fail(at, "AFTER MATCH SKIP and SUPPRESS cannot be combined; keep one")
		}
	}
	known := []clause{
		{"DEFINE", func(Position) { r.Defines = p.defines() }},
		{"UNTIL", func(Position) { s.Until = p.expr() }},
		{"WITHIN", func(at Position) { r.Within = p.within(at) }},
		{"HAVING", func(Position) { s.Having = p.expr() }},
		{"MEASURES", func(Position) { r.Measures = p.measures() }},
		{"AFTER MATCH SKIP PAST LAST ROW", func(at Position) { thinned(at); s.SkipPastLast = true }},
		{"SUPPRESS", func(at Position) { thinned(at); s.Suppress = p.span() }},
	}
	p.clauses(known)
	p.refuseLeadingClause()
	if next := p.peek(0); next.kind != tokenEnd && !next.among(";", "RULE", "SEQUENCE", "MATCH_RECOGNIZE") {
		p.refuseMissingComma()
		p.expected(titles(known) + ` or ";"`)
	}
}

func (p *parser) refuseLeadingClause() {
	if next := p.peek(0); next.among("LET", "WHERE", "PARTITION") {
		p.fail(next.Position, "%s is out of place; the order is RULE, LET, WHERE, PARTITION BY, SEQUENCE, and rules end with \";\"", strings.ToUpper(next.text))
	}
}

func (p *parser) refuseMissingComma() {
	if p.peek(0).isName() && p.peek(1).is("AS") {
		p.expected(`"," between two items`)
	}
}

var stepKinds = map[string]StepKind{"ADJACENT": StepAdjacent, "EACH": StepEach, "NOT": StepNot}

func (p *parser) step() Step {
	s := Step{Position: p.here(), Min: 1, Max: 1}
	name := func() Name { return p.name("a step's name") }
	keyword := strings.ToUpper(p.peek(0).text)
	switch {
	case p.peek(0).is("ALL") && p.peek(1).is("("):
		p.take()
		if s.Kind, s.Names = StepAll, bracketed(p, name); len(s.Names) < 2 {
			p.fail(s.Position, "ALL needs two or more names; for one, write the name alone")
		}
	case p.peek(0).kind == tokenWord && stepKinds[keyword] != StepPlain && p.peek(1).isName():
		p.take()
		s.Kind, s.Names = stepKinds[keyword], []Name{name()}
	case !p.peek(0).is("("): // a group, which is refused below
		s.Names = []Name{name()}
	}

	at, repeated := p.here(), false
	if s.Min, s.Max, repeated = p.quantifier(); repeated && s.Kind != StepPlain && s.Kind != StepAdjacent {
		p.fail(at, "a step with %s cannot repeat; remove the quantifier", keyword)
	}
	if p.peek(0).among("?", "|", "(") {
		p.fail(p.here(), "a SEQUENCE has no groups, alternatives or reluctant quantifiers; use OR in DEFINE, or MATCH_RECOGNIZE")
	}
	return s
}
