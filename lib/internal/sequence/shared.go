package sequence

import (
	"github.com/cep/cep/lib/internal/rule"
)

// EACH gives every waiting run a copy for every row: n windows and n rows make
// n² runs. But where the steps from the EACH on read nothing of the steps
// before, all copies for one row fare alike. So one shared run, in no window,
// stands for them. Only when it has passed those steps are the copies made, for
// the runs that waited when it began and that still do.

// sharedTo returns the last step that one run can take for all copies of step i, or i.
func sharedTo(s *rule.Sequence, i int) int {
	// The waiting runs must stay as they are until their windows close.
	if s.Steps[i].Kind != rule.Each || s.Steps[i-1].Kind == rule.Not || s.Steps[i-1].Min != s.Steps[i-1].Max {
		return i
	}
	var own uint64
	last := i
	for j := i; j < len(s.Steps); j++ {
		at := s.Steps[j]
		plain := at.Kind == rule.Plain && at.Min == 1 && at.Max == 1 && !at.Adjacent
		if own |= at.Set; j > i && !plain || s.Names[at.Label].Reads.Names&^own != 0 {
			break
		}
		last = j
	}
	return last
}

// waiting returns the runs that wait for a shared step, in the order in which they came to.
func (m *Matcher) waiting(p *partition, step int) *link[run] {
	return p.waits[m.steps[step].Label].all.head
}

// share starts a shared run with the row on offer, which has the step's bit.
func (m *Matcher) share(p *partition, step int) {
	first, label := m.waiting(p, step), m.steps[step].Label
	if first == nil || first.member.history.row.Seq == m.env.Row.Seq || !m.passes(label, nil) {
		return
	}
	r := m.newRun(p, nil)
	r.origin = int8(step)
	p.shared[step].add(&r.sibling, r)
	m.take(r, step, label)
}

// began returns the Seq of a shared run's first row.
func (r *run) began() uint64 { return r.history.First(allNames, 0).Row.Seq }

// unshare ends a shared run by making the copies that it stood for.
func (m *Matcher) unshare(shared *run) {
	began := shared.began()
	for k := m.waiting(shared.partition, int(shared.origin)); k != nil && k.member.history.row.Seq < began; k = k.next {
		r := m.newRun(shared.partition, k.member.window)
		r.history, r.step, r.count, r.fresh = k.member.history.pushAll(shared.history), shared.step, 1, true
		m.charge(r, nodeBytes*int64(shared.step-shared.origin+1))
		m.settle(r)
	}
	m.end(shared)
}

// prune ends the shared runs that no longer stand for any copy.
func (m *Matcher) prune(p *partition) {
	for _, step := range m.shared {
		oldest := m.waiting(p, step)
		for r := p.shared[step].first(); r != nil; r = p.shared[step].first() {
			if oldest != nil && oldest.member.history.row.Seq < r.began() {
				break
			}
			m.end(r)
		}
	}
}
