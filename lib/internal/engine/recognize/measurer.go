package recognize

import (
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/lang/syntax"
)

// measurer turns a match into results. The matcher has one, and the selector one for the matches that are lent to it.
type measurer struct {
	plan *rule.Plan
	form *rule.Recognize
	env  *expr.Env
	emit match.Emit
	at   event.Point // where the results of the current call are decided

	whole, running view
	values         []event.Value
}

// resume turns to a match. It says where the walk goes on after it, or why it cannot.
func (m *measurer) resume(p *partition, h history) (kind, place) {
	m.whole = view{h, p}
	v, next := &m.whole, h.start+1
	var target expr.Taken
	switch kind := m.form.Skip.Kind; {
	case v.start == v.end || kind == syntax.SkipToNextRow:
		return kindMatched, next
	case kind == syntax.SkipPastLastRow:
		return kindMatched, v.end
	case kind == syntax.SkipToFirst:
		target = v.First(m.form.SkipTarget, 0)
	default:
		target = v.Last(m.form.SkipTarget, 0)
	}
	if target.Row == nil {
		return kindTargetMissing, next
	} else if at := p.find(target.Row.Seq); at > v.start {
		return kindMatched, at
	}
	return kindTargetFirst, next
}

// measure emits the results of the match that resume has turned to, given what that returned.
func (m *measurer) measure(kind kind, resume place) {
	p, h := m.whole.rows, &m.whole.history
	c := p.at(h.start)
	skip := p.at(resume-1).Seq - c.Seq
	m.env.History, m.env.Final, m.env.Partition = &m.whole, nil, &m.whole
	switch empty := h.start == h.end; {
	case kind != kindMatched:
	case m.form.Rows == syntax.OneRow || empty && m.form.Rows != syntax.AllRowsOmitEmpty:
		m.send(c, m.plan.AppendOutput(m.head(kindMatchedWithRow, skip), m.env, &c.Row))
		return
	default:
		m.measureRows(p, c, *h)
	}
	m.send(c, m.plan.AppendKey(m.head(kind, skip), &c.Row))
}

// measureRows sends each row of a match as a result of its own, so that none outgrows a frame.
func (m *measurer) measureRows(p *partition, opener *cell, h history) {
	var spans []history // each up to the end of one span, the last first
	for s, end := h.last, h.end; s != nil; s, end = s.before, s.from {
		if !s.excluded {
			spans = append(spans, history{h.start, end, s})
		}
	}
	m.env.History, m.env.Final = &m.running, &m.whole
	for _, part := range slices.Backward(spans) {
		for i := part.last.from; i < part.end; i++ {
			row := &p.at(i).Row
			m.running = view{history{h.start, i + 1, part.last}, p}
			m.send(opener, m.plan.AppendOutput(m.head(kindRow, row.Seq-opener.Seq), m.env, row))
		}
	}
	m.env.Final = nil
}

func (m *measurer) head(k kind, distance uint64) []event.Value {
	return append(m.values[:0], head(k, distance))
}

func (m *measurer) send(opener *cell, values []event.Value) {
	m.values = values
	m.emit(m.at, opener.Seq, values)
}
