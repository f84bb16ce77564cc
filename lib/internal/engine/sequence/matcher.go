// Package sequence matches rules of the SEQUENCE form. All windows of a
// partition share its indexes, so a row meets only the runs that wait for a
// name whose bit it has, and for its value if the condition has an equality.
// There is no clock or I/O here.
package sequence

import (
	"math/bits"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
)

// Matcher implements match.Matcher.
type Matcher struct {
	*program
	plan       *rule.Plan
	form       *rule.Sequence
	env        *expr.Env
	emit       match.Emit
	partitions map[uint32]*partition
	windows    list[window] // by opener, and so by deadline
	bytes      int64

	// For the row on offer.
	kept       *expr.Row // its clone, once a run has taken it
	candidates []*run
	adjacents  []*run
	closing    []*window
	emptied    []*window
	matches

	spare          []*run
	sparePartition *partition
}

// NewMatcher returns a matcher with no window.
func NewMatcher(plan *rule.Plan, env *expr.Env, emit match.Emit) *Matcher {
	form := plan.Form.(*rule.Sequence)
	return &Matcher{program: newProgram(form), plan: plan, form: form, env: env, emit: emit, partitions: map[uint32]*partition{}}
}

// Offer implements match.Matcher.
func (m *Matcher) Offer(id uint32, row *expr.Row, opens bool) (memory int64) {
	m.Advance(row.Time)
	p := m.partitions[id]
	if p == nil {
		if !opens {
			return m.bytes
		}
		p = m.newPartition(id)
	}
	m.env.Row, m.kept = row, nil
	p.rows++

	// All conditions are tested before any run moves, so that none meets the row twice.
	m.testRuns(p, row.Satisfies&expr.Any&^m.sharedSet)
	if row.Satisfies&expr.Until != 0 {
		m.testUntil(p)
	}
	m.adjacents, p.adjacent = p.adjacent, m.adjacents[:0]
	for _, r := range m.adjacents {
		r.fresh = false
	}
	for _, r := range m.candidates {
		m.offer(r)
	}
	m.breakAdjacency(p)
	for _, step := range m.shared {
		if row.Satisfies&m.steps[step].Set != 0 {
			m.share(p, step)
		}
	}
	if opens {
		m.open(p)
	}
	m.closeByEvent(p)
	m.report(row.Point())
	m.tidy(p)
	return m.bytes
}

// testRuns lists as candidates the runs that wait for one of the names, and whose condition for it the row meets.
func (m *Matcher) testRuns(p *partition, names uint64) {
	m.candidates = m.candidates[:0]
	for ; names != 0; names &= names - 1 {
		label := bits.TrailingZeros64(names)
		if label >= len(p.waits) {
			return
		}
		k, rest := p.waits[label].candidates(&m.form.Names[label].Test, m.env)
		for ; k != nil; k = k.next {
			r := k.member
			if rest != nil {
				if m.env.History = r.history; !rest(m.env) {
					continue
				}
			}
			if r.passed == 0 {
				m.candidates = append(m.candidates, r)
			}
			r.passed |= 1 << label
		}
	}
}

// breakAdjacency settles the runs that took the row before, and wanted this one but did not take it.
func (m *Matcher) breakAdjacency(p *partition) {
	for _, r := range m.adjacents {
		if r.ended {
			continue
		}
		r.listed = false
		if takes, _ := m.wants(r); !r.fresh {
			m.settle(r)
		} else if takes&m.adjacent != 0 {
			r.listed, p.adjacent = true, append(p.adjacent, r)
		}
	}
	clear(m.adjacents)
}

// Advance implements match.Matcher.
func (m *Matcher) Advance(now int64) {
	if m.plan.Within == 0 {
		return
	}
	for w := m.windows.first(); w != nil; w = m.windows.first() {
		deadline := match.Later(w.opener.row.Time, m.plan.Within)
		if deadline > now {
			return
		}
		p := w.partition
		m.close(w)
		m.report(event.Point{Time: deadline})
		m.tidy(p)
	}
}

// CatchUp implements match.Matcher. No result is put off.
func (m *Matcher) CatchUp() {}

// End implements match.Matcher.
func (m *Matcher) End(complete bool) (undecided uint64) {
	for w := m.windows.first(); w != nil; w = m.windows.first() {
		for k := w.runs.head; k != nil && !complete; {
			r := k.member
			if k = k.next; m.isComplete(r) && m.steps[r.step].nots != 0 {
				undecided++
				m.end(r)
			}
		}
		p := w.partition
		m.close(w)
		m.report(match.AtEnd)
		m.tidy(p)
	}
	return undecided
}

// Idle implements match.Matcher.
func (m *Matcher) Idle() bool { return m.windows.head == nil }

// Memory implements match.Matcher.
func (m *Matcher) Memory() int64 { return m.bytes }

// Heaviest implements match.Matcher.
func (m *Matcher) Heaviest() []event.Value {
	var heaviest *window
	for k := m.windows.head; k != nil; k = k.next {
		if heaviest == nil || k.member.partition.bytes > heaviest.partition.bytes {
			heaviest = k.member
		}
	}
	if heaviest == nil {
		return nil
	}
	return m.plan.AppendKey(nil, heaviest.opener.row)
}
