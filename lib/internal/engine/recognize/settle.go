package recognize

import (
	"slices"

	"github.com/cep/cep/lib/internal/engine/loan"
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
	switch best := m.tracer.locate(r); {
	case !best.found:
		m.reportFailure(p, c)
	case m.measurable(p, best):
		m.reportLocated(p, best)
	default:
		p.wait(waiter{slices.Clone(m.tracer.path), best})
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

// release lets go of a run that searches no more, as soon as no waiting match pins it.
func (m *matcher) release(p *partition, r *run) {
	if r.released = r.pins > 0; r.released {
		return
	}
	p.bytes -= runBytes
	for _, n := range r.log {
		p.bytes -= n.bytes()
	}
	const worthKeeping = 16
	if cap(r.log) <= worthKeeping && cap(r.memories) <= worthKeeping {
		clear(r.memories)
		r.log, r.lent, r.memories, r.best, r.parent, r.joined = r.log[:0], nil, r.memories[:0], finish{}, nil, 0
		m.spareRuns.put(r)
	}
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
	kind, resume := m.resume(p, h)
	c.skips = int32(resume - h.start - 1)
	if m.close(p, c); h.end-h.start > loan.Short && m.lend != nil && m.plan.OutputGrows() {
		m.lendTraced(p, h)
	} else {
		m.measure(kind, resume)
	}
}

// reportLocated reports the match that the tracer has located. If tracing it takes too long, it is lent as it is.
func (m *matcher) reportLocated(p *partition, best finish) {
	if h, traced := m.tracer.trace(best, m.traceBudget(m.tracer.path[0])); traced {
		m.reportMatch(p, h)
		return
	}
	start := m.tracer.path[0].start
	c := p.at(start)
	switch m.form.Skip.Kind {
	case syntax.SkipToNextRow:
	case syntax.SkipPastLastRow:
		c.skips = int32(best.end - start - 1)
	default: // only the selector will know where the walk goes on
		c.foreign = true
	}
	m.close(p, c)
	m.lendPath(p, m.tracer.path, best)
}
