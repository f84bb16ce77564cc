package syntax

import "strings"

// query reads MATCH_RECOGNIZE inside SELECT * FROM name, as queries for SQL warehouses are written.
func (p *parser) query(r *Rule) {
	p.expect("SELECT")
	if !p.accept("*") {
		p.fail(p.here(), "only SELECT * is supported; choose the columns with MEASURES")
	}
	p.expect("FROM")
	for more := true; more; more = p.accept(".") {
		p.name("a table's name")
	}
	p.alias()
	p.recognize(r)
}

// alias skips a table's alias, which a rule has no way to refer to.
func (p *parser) alias() {
	if p.accept("AS") || p.peek(0).isName() && !p.peek(0).among(clauseWords...) && !p.peek(0).among(queryWords...) {
		p.name("an alias")
	}
}

// queryWords start the parts of a query that would filter or order its matches.
var queryWords = []string{"WHERE", "ORDER", "GROUP", "HAVING", "LIMIT", "JOIN", "UNION"}

func (p *parser) recognize(r *Rule) {
	m := &Recognize{Position: p.here()}
	r.Recognize = m
	p.expect("MATCH_RECOGNIZE", "(")
	rowsGiven := false
	rows := func(at Position, mode Rows) {
		if rowsGiven {
			p.fail(at, "ONE ROW and ALL ROWS PER MATCH cannot be combined; keep one")
		}
		m.Rows, rowsGiven = mode, true
	}
	known := []clause{
		{"PARTITION BY", func(Position) { r.PartitionBy = items(p, p.field) }},
		{"ORDER BY", func(Position) { m.OrderBy = items(p, p.order) }},
		{"MEASURES", func(Position) { r.Measures = p.measures() }},
		{"ONE ROW PER MATCH", func(at Position) { rows(at, OneRow) }},
		{"ALL ROWS PER MATCH", func(at Position) { rows(at, p.allRows()) }},
		{"AFTER MATCH SKIP", func(at Position) { m.Skip = p.skip(at) }},
		{"PATTERN", func(Position) { m.Pattern = p.wholePattern() }},
		{"WITHIN", func(at Position) { r.Within = p.within(at) }},
		{"SUBSET", func(Position) { m.Subsets = items(p, p.subset) }},
		{"DEFINE", func(Position) { r.Defines = p.defines() }},
	}
	p.clauses(known)
	if !p.accept(")") {
		if next := p.peek(0); next.among("LET", "WHERE") {
			p.fail(next.Position, "%s is out of place; move it before MATCH_RECOGNIZE", strings.ToUpper(next.text))
		}
		p.refuseMissingComma()
		p.expected(titles(known) + ` or ")"`)
	}
	if m.Pattern == nil {
		p.fail(m.Position, "MATCH_RECOGNIZE needs a PATTERN, such as PATTERN (a b+)")
	}
	if r.Within != nil && r.Within.Events > 0 {
		p.fail(r.Within.Position, "in MATCH_RECOGNIZE, WITHIN takes a duration; bound the rows with a quantifier such as {1,%d}", r.Within.Events)
	}
	if p.alias(); p.peek(0).among(queryWords...) {
		p.fail(p.here(), "%s after MATCH_RECOGNIZE is not supported; remove it, and filter or sort the matches downstream", p.peek(0).text)
	} else if i := p.nextClause(known); i >= 0 && known[i].title != "PARTITION BY" { // PARTITION BY may start the next rule
		p.fail(p.here(), "%s is out of place; move it inside the parentheses of MATCH_RECOGNIZE", known[i].title)
	}
}

func (p *parser) order() Order {
	o := Order{Field: p.field()}
	o.Descending = !p.accept("ASC") && p.accept("DESC")
	o.NullsFirst = !p.accept("NULLS", "LAST") && p.accept("NULLS", "FIRST")
	return o
}

func (p *parser) allRows() Rows {
	switch {
	case p.accept("OMIT"):
		p.expect("EMPTY", "MATCHES")
		return AllRowsOmitEmpty
	case p.accept("WITH"):
		p.expect("UNMATCHED", "ROWS")
		return AllRowsWithUnmatched
	case p.accept("SHOW"):
		p.expect("EMPTY", "MATCHES")
	}
	return AllRows
}

func (p *parser) skip(at Position) Skip {
	switch {
	case p.accept("PAST"):
		p.expect("LAST", "ROW")
		return Skip{Position: at, Kind: SkipPastLastRow}
	case p.accept("TO", "NEXT", "ROW"):
		return Skip{Position: at, Kind: SkipToNextRow}
	case !p.accept("TO"):
		p.expected("PAST LAST ROW, TO NEXT ROW, TO FIRST name or TO LAST name")
	}
	kind := SkipToLast
	// In TO LAST PATTERN (…), the variable is called LAST.
	if p.peek(0).among("FIRST", "LAST") && p.peek(1).isName() && !p.peek(2).is("(") && p.take().is("FIRST") {
		kind = SkipToFirst
	}
	return Skip{at, kind, p.variable()}
}

func (p *parser) variable() Name { return p.name("a pattern variable") }

func (p *parser) subset() Subset {
	name := p.name("a name for the subset")
	p.expect("=")
	return Subset{name, bracketed(p, p.variable)}
}
