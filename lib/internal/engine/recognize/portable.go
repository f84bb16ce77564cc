package recognize

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/loan"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/pack"
)

// Partitions implements match.Matcher.
func (m *matcher) Partitions() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for id := 0; id < len(m.slots); id++ {
			if m.slots[id].partition != nil && !yield(uint32(id)) {
				return
			}
		}
	}
}

// Summary implements match.Matcher.
func (m *matcher) Summary(id uint32) (s match.Summary, open bool) {
	p := m.partition(id)
	if p == nil {
		return s, false
	}
	return match.Summary{Oldest: p.at(p.first).Point(), Bytes: partitionBytes + p.bytes}, true
}

// Key implements match.Matcher.
func (m *matcher) Key(id uint32) []event.Value {
	p := m.partition(id)
	return m.plan.AppendKey(nil, p.Row(p.first))
}

// Remove implements match.Matcher.
func (m *matcher) Remove(id uint32, chosen match.Choice) {
	p := m.partition(id)
	if p == nil {
		return
	}
	m.catchUp(id) // what the windows have decided so far is still this matcher's to report
	m.bytes -= p.bytes
	for i := p.first; i < p.end; i++ {
		if c := p.at(i); c.open && chosen.Has(c.Seq) {
			if c.run != nil {
				m.retire(p, c.run)
			}
			c.run, c.open, c.foreign = nil, false, true
		}
	}
	m.dismiss(p, func(w waiter) bool { return !p.at(w.start()).open })
	m.lookAhead(p)
	m.tidy(id, p)
	m.pruneTimers()
}

// lookAhead brings foresight and the lead up to date, after windows have come or gone.
func (m *matcher) lookAhead(p *partition) {
	if m.foresee(p); p.scouting {
		p.lead.state = nil
		m.scout(p)
	}
}

// Load implements match.Matcher.
func (m *matcher) Load(id uint32, saved *pack.Cursor) {
	m.automaton.tidy()
	p := m.partition(id)
	if p == nil {
		p = m.newPartition(id)
		m.bytes -= p.bytes
		m.loader.read(m, saved, p, nil)
	} else {
		m.bytes -= p.bytes
		guest := new(partition)
		if m.loader.read(m, saved, guest, p); saved.Err == nil {
			m.merge(p, guest)
		}
	}
	if saved.Err == nil && m.overdue(p) {
		saved.Fail(errors.New("it has a window whose deadline has passed"))
	}
	if saved.Err != nil {
		m.bytes += p.bytes
		return
	}
	m.slots[id].timed = false // a timer that is already set may be too late for these windows
	m.tidy(id, p)
	m.pruneTimers()
}

// merge puts the windows of a guest beside those of p. The two agree on the rows that both have, and on their places.
func (m *matcher) merge(p, guest *partition) {
	m.share(p)
	m.share(guest)
	if guest.first < p.first {
		p.prepend(guest)
	}
	for i := guest.first; i < guest.end; i++ {
		if c, from := p.at(i), guest.at(i); from.open {
			c.run, c.open, c.announced, c.foreign, c.ruledOut = from.run, true, from.announced, false, c.ruledOut || from.ruledOut
		}
	}
	p.runs, p.waiting = append(p.runs, guest.runs...), append(p.waiting, guest.waiting...)
	slices.SortStableFunc(p.runs, func(a, b *run) int { return cmp.Compare(a.start, b.start) })
	p.unexpired, p.stepped = min(p.unexpired, guest.first), min(p.stepped, guest.stepped)
	guest.forgetSummaries()
	p.bytes += guest.bytes - ringBytes(guest.ring)

	// Each side took the other's windows for foreign, so foresight starts again from the guest's oldest.
	p.frontier, p.at(guest.first).landing = min(p.frontier, guest.first), true
	m.mayHide(p, p.at(p.end-1).Time)
	m.foresee(p)
}

// prepend copies the rows that a guest has before p's first, without their windows.
func (p *partition) prepend(guest *partition) {
	p.reserve(p.end-guest.first, len(p.at(p.first).Values))
	for i := guest.first; i < p.first; i++ {
		c, from := p.at(i), guest.at(i)
		p.bytes += expr.KeepAll(c.Values, from.Values)
		*c = cell{Row: expr.Row{Seq: from.Seq, Time: from.Time, Satisfies: from.Satisfies, Values: c.Values}, prospect: from.prospect}
	}
	p.first, p.lent = guest.first, loan.Record{}
	p.forgetSummaries()
}
