package recognize

import (
	"slices"
	"unsafe"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/syntax"
)

// settleAll settles the windows of r and of all runs below it, and releases them.
func (m *matcher) settleAll(p *partition, r *run) {
	if r.active {
		m.settle(p, r)
	}
	for r.child != nil {
		child := r.child
		child.leave()
		m.settleAll(p, child)
	}
	m.release(p, r)
}

// settle gives r's window the best match that it has, or none.
func (m *matcher) settle(p *partition, r *run) {
	c := p.at(r.start)
	if c.run = nil; c.ruledOut {
		c.open = false
		return
	}
	h, found := m.tracer.trace(r)
	switch {
	case !found:
		m.reportFailure(p, c)
	case m.measurable(p, h):
		m.reportMatch(p, h)
	default:
		m.tracer.keep()
		p.waiting = append(p.waiting, h)
		p.bytes += h.bytes()
	}
}

// close marks a window as one that will not emit again.
func (m *matcher) close(p *partition, c *cell) {
	c.open = false
	m.foresee(p)
}

// retire ends r's own window, and releases the runs that nothing else needs. A root stays until the next row.
func (m *matcher) retire(p *partition, r *run) {
	for r.active = false; r.idle() && r.parent != nil; {
		parent := r.parent
		r.leave()
		m.release(p, r)
		r = parent
	}
}

// releaseRoots is for when every window of the runs is settled or retired.
func (m *matcher) releaseRoots(p *partition) {
	for _, r := range p.runs {
		m.release(p, r)
	}
	p.runs = p.runs[:0]
}

func (m *matcher) release(p *partition, r *run) {
	p.bytes -= runBytes
	for _, n := range r.log {
		p.bytes -= n.bytes()
	}
	const worthKeeping = 16
	if cap(r.log) <= worthKeeping && cap(r.memories) <= worthKeeping {
		clear(r.memories)
		r.log, r.memories, r.best, r.parent = r.log[:0], r.memories[:0], finish{}, nil
		m.spareRuns.put(r)
	}
}

func (h history) bytes() int64 {
	size := int64(unsafe.Sizeof(h))
	for s := h.last; s != nil; s = s.before {
		size += int64(unsafe.Sizeof(*s))
	}
	return size
}

// measurable reports whether the rows that NEXT in a measure can see have come.
func (m *matcher) measurable(p *partition, h history) bool {
	return h.end+m.form.Measures.Next <= p.end || m.at == match.AtEnd
}

func (m *matcher) reportWaiting(p *partition) {
	p.waiting = slices.DeleteFunc(p.waiting, func(h history) bool {
		if dropped := h.start < p.first || !p.at(h.start).open; !dropped {
			if !m.measurable(p, h) {
				return false
			}
			m.reportMatch(p, h)
		}
		p.bytes -= h.bytes()
		return true
	})
}

// announceDue announces the window whose patience the row just stepped has used up.
func (m *matcher) announceDue(p *partition) {
	if due := p.stepped - 1 - m.patience; due >= p.first {
		m.announce(p.at(due))
	}
}

// announce tells the selector, once, to hold back later windows for this one.
func (m *matcher) announce(c *cell) {
	if c.open && !c.announced && !c.ruledOut {
		c.announced = true
		m.send(c, m.plan.AppendKey(m.head(kindOpen, 0), &c.Row))
	}
}

func (m *matcher) reportFailure(p *partition, c *cell) {
	m.close(p, c)
	if m.form.Rows == syntax.AllRowsWithUnmatched {
		m.send(c, m.plan.AppendUnmatched(m.head(kindUnmatched, 0), &c.Row))
	} else if c.announced {
		m.send(c, m.plan.AppendKey(m.head(kindFailed, 0), &c.Row))
	}
}

func (m *matcher) reportMatch(p *partition, h history) {
	c := p.at(h.start)
	m.whole = view{h, p}
	m.env.History, m.env.Final, m.env.Partition = &m.whole, nil, &m.whole
	kind, resume := m.resume()
	skip := p.at(resume-1).Seq - c.Seq
	c.skips = int32(resume - h.start - 1)
	m.close(p, c)
	switch empty := h.start == h.end; {
	case kind != kindMatched:
	case m.form.Rows == syntax.OneRow || empty && m.form.Rows != syntax.AllRowsOmitEmpty:
		m.send(c, m.plan.AppendOutput(m.head(kindMatchedWithRow, skip), m.env, &c.Row))
		return
	default:
		m.reportRows(p, c, h)
	}
	m.send(c, m.plan.AppendKey(m.head(kind, skip), &c.Row))
}

// resume says where the walk goes on after the match in m.whole, or why it cannot.
func (m *matcher) resume() (kind, place) {
	v, next := &m.whole, m.whole.start+1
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
	} else if at := v.rows.find(target.Row.Seq); at > v.start {
		return kindMatched, at
	}
	return kindTargetFirst, next
}

// reportRows sends each row of a match as a result of its own, so that none outgrows a frame.
func (m *matcher) reportRows(p *partition, opener *cell, h history) {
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

func (m *matcher) head(k kind, distance uint64) []event.Value {
	return append(m.values[:0], head(k, distance))
}

func (m *matcher) send(opener *cell, values []event.Value) {
	m.values = values
	m.emit(m.at, opener.Seq, values)
}
