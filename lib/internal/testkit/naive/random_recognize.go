package naive

import (
	"slices"

	"github.com/cep/cep/lib/event"
)

func (d dice) recognize() *recognize {
	r := &recognize{
		clauses: d.clauses(),
		rows:    pick(d, oneRow, oneRow, oneRow, allRows, omitEmpty, withUnmatched),
		skip:    pick(d, pastLastRow, pastLastRow, pastLastRow, toNextRow, toNextRow, toFirst, toLast),
	}
	if d.long {
		r.pattern = d.longPattern(r)
	} else if r.pattern = concatenation(append(d.patterns(r, 2, 0, 2), d.repeated(d.variable(r)))...); d.chance(50) {
		r.pattern = concatenation(r.pattern, d.pattern(r, 2))
	}
	if d.chance(50) {
		r.orderBy = []string{"id"}
	}
	if d.chance(55) {
		r.within = d.window(12)
	}
	var sets []set
	for _, name := range r.names {
		sets = append(sets, only(name))
	}
	if len(r.names) > 1 && d.chance(30) {
		r.subset = set{name: "u", members: r.names[len(r.names)-2:]}
		sets = append(sets, r.subset)
	}
	if r.skip == toFirst || r.skip == toLast {
		r.target = pick(d, sets...)
	}
	d.defineVariables(r, sets)
	r.measures = []term{place{first: true}.field("id"), set{}.count()}
	for d.chance(70) {
		r.measures = append(r.measures, d.recognizeMeasure(r, pick(d, set{}, pick(d, sets...), pick(d, sets...))))
	}
	return r
}

func (d dice) defineVariables(r *recognize, sets []set) {
	history := pick(d, 0, 0, 25, 50) // without any, the most windows share a run
	if d.long {
		history = pick(d, 0, 50, 70)
	}
	for _, name := range r.names {
		if d.chance(d.scale(15, 3)) {
			continue
		}
		condition := d.condition(&r.clauses, sets, history)
		if d.chance(5) {
			condition = and(condition, binary(bare("v"), d.comparison(), d.ahead(pick(d, set{}, pick(d, sets...))).field("v")))
		}
		if d.chance(history / 5) {
			earlier := place{of: pick(d, set{}, r.subset), first: d.chance(50), offset: d.IntN(3)}.classifier()
			condition = and(condition, or(isNull(earlier), binary(earlier, "!=", constant(event.Text("P")))))
		}
		r.defines[name] = condition
	}
}

func (d dice) ahead(of set) place {
	return place{of: of, first: d.chance(20), shift: pick(d, 1, 1, 2)}
}

func (d dice) recognizeMeasure(r *recognize, of set) term {
	of.final = d.chance(25)
	number := term{text: "MATCH_NUMBER()", value: func(s *scope) event.Value { return whole(s.number) }}
	switch d.IntN(16) {
	case 0:
		return number
	case 1:
		return binary(number, "+", of.count())
	case 2:
		return d.ahead(of).field("id")
	case 3, 4, 5:
		return place{of: of, first: d.chance(30), offset: pick(d, 0, 0, 1)}.classifier()
	}
	return d.measure(&r.clauses, of)
}

func (d dice) variable(r *recognize) pattern {
	name := pick(d, "p", "q", "r", "s")
	if !slices.Contains(r.names, name) {
		r.names = append(r.names, name)
	}
	return variable(name)
}

func (d dice) repeated(part pattern) pattern {
	if d.chance(45) {
		return part
	}
	least, most := d.quantifier()
	return repetition(part, least, most, d.chance(25))
}

// longPattern has loops that can go on for many rows, such as (p q)+, (p | q)* and (p+ q)+. It
// nests no large counts, which would pass the limit on a pattern's size.
func (d dice) longPattern(r *recognize) pattern {
	var parts []pattern
	for range d.between(1, 2) {
		p := d.variable(r)
		switch d.IntN(6) {
		case 0, 1:
			p = concatenation(p, d.variable(r))
		case 2:
			p = alternation(p, d.variable(r))
		case 3:
			p = concatenation(repetition(p, 1, unbounded, false), d.variable(r))
		}
		least, most := d.quantifier()
		parts = append(parts, repetition(p, least, pick(d, most, unbounded), d.chance(10)))
	}
	if d.chance(60) {
		parts = append(parts, d.variable(r))
	}
	return concatenation(parts...)
}

func (d dice) patterns(r *recognize, depth, least, most int) (parts []pattern) {
	for range d.between(least, most) {
		parts = append(parts, d.pattern(r, depth))
	}
	return parts
}

func (d dice) pattern(r *recognize, depth int) pattern {
	part := pattern{}
	switch n := d.IntN(30); {
	case n == 0:
		part = pick(d, startAnchor, endAnchor, endAnchor)
	case n == 1:
		part = concatenation()
	case depth == 0 || n < 17:
		part = d.variable(r)
	case n < 21:
		part = concatenation(d.patterns(r, depth-1, 2, 3)...)
	case n < 26:
		part = alternation(d.patterns(r, depth-1, 2, 3)...)
	case n < 28 || r.rows == withUnmatched: // SQL refuses an exclusion there
		part = permutation(d.patterns(r, 0, 2, 3)...)
	default:
		part = exclusion(d.pattern(r, depth-1))
	}
	return d.repeated(part)
}
