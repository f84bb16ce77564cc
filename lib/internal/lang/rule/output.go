package rule

import (
	"slices"
	"strings"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/expr"
)

// output is the layout of a match's values: the input's spelling of the columns'
// names, if any is a field's; the keys; for ALL ROWS the ORDER BY fields; the measures; and for ALL
// ROWS the whole event.
type output struct {
	head     []int    // the slots that come before the measures
	names    []string // of the columns, as the rule spells them
	fields   []*Field // for each column before the measures, its field, or nil for a LET
	measures int
	allRows  bool // ALL ROWS PER MATCH
	lists    bool // a measure lists the match's rows
	calls    bool // a measure calls a user's function

	// The matcher evaluates parts. They are the measures, unless one uses
	// MATCH_NUMBER(); then the merger gets each measure from them by finish.
	parts  []expr.Expression
	finish []expr.Expression
}

// OutputGrows reports whether a match's output is the larger, the more rows the match has.
func (p *Plan) OutputGrows() bool { return p.output.allRows || p.output.lists }

// MeasuresCall reports whether a measure calls a user's function, so that only an operator can work it out.
func (p *Plan) MeasuresCall() bool { return p.output.calls }

// AppendOutput appends the values of the match in env.History. row gives the
// partition's key: pass the opener, or for ALL ROWS the row that is output.
func (p *Plan) AppendOutput(values []event.Value, env *expr.Env, row *expr.Row) []event.Value {
	values = p.appendHead(values, row)
	for _, part := range p.output.parts {
		values = append(values, part(env))
	}
	return p.appendWhole(values, row)
}

// AppendUnmatched appends the values for a row that is in no match. They need no Number.
func (p *Plan) AppendUnmatched(values []event.Value, row *expr.Row) []event.Value {
	values = append(p.appendHead(values, row), make([]event.Value, p.output.measures)...)
	return p.appendWhole(values, row)
}

func (p *Plan) appendHead(values []event.Value, row *expr.Row) []event.Value {
	for _, slot := range p.output.head {
		values = append(values, row.Values[slot])
	}
	return values
}

func (p *Plan) appendWhole(values []event.Value, row *expr.Row) []event.Value {
	if p.output.allRows {
		values = append(values, row.Values[p.Intake.Whole])
	}
	return values
}

// Outputs returns how many values AppendOutput appends.
func (p *Plan) Outputs() int { return p.Width() - p.output.measures + len(p.output.parts) }

// Width returns how many values a match has after Number, or an unmatched row.
func (p *Plan) Width() int {
	width := len(p.output.head) + p.output.measures
	if p.output.allRows {
		width++
	}
	return width
}

// OutputKey returns the partition's key among a match's values, before or after Number.
func (p *Plan) OutputKey(values []event.Value) []event.Value {
	return values[len(p.output.head)-len(p.output.fields):][:len(p.Intake.Keys)]
}

// Number completes a match: it appends output, which AppendOutput made, to values,
// with env.MatchNumber worked into the measures. It overwrites env.Row.
func (p *Plan) Number(values []event.Value, env *expr.Env, output []event.Value) []event.Value {
	o := &p.output
	if o.finish == nil {
		return append(values, output...)
	}
	values = append(values, output[:len(o.head)]...)
	env.Row = &expr.Row{Values: output[len(o.head):]}
	for _, measure := range o.finish {
		values = append(values, measure(env))
	}
	return append(values, output[len(o.head)+len(o.parts):]...)
}

// Columns returns the names of a match's columns, from _rule on, given the fields of
// the stream's header. If the header has none, the names are spelled as in the rule,
// and more says whether matches may have further columns.
func (p *Plan) Columns(fields []string) (names []string, more bool) {
	names = p.columns(func(f *Field) string {
		at, used := f.Path.Find(fields)
		if at < 0 {
			return f.String()
		}
		return fields[at] + f.Path[used:].Suffix()
	})
	if p.output.allRows {
		shown := len(names)
		for _, field := range fields {
			if !hasName(names[:shown], field) {
				names = append(names, field)
			}
		}
	}
	return names, fields == nil && p.output.allRows
}

func (p *Plan) columns(spell func(*Field) string) []string {
	names := append([]string{ruleName, timeName, idName}, p.output.names...)
	for i, f := range p.output.fields {
		if f != nil {
			names[Leading+i] = spell(f)
		}
	}
	return names
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(have string) bool { return strings.EqualFold(have, name) })
}
