package sequence

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
)

// EACH gives every waiting run a copy for every row: n windows and n rows make
// n² runs. But where the steps from the EACH on read nothing of the steps
// before, all copies for one row fare alike. So one shared run, in no window,
// stands for them until it has passed those steps.
//
// If the step after those reads only the steps before the EACH, all copies of
// one waiting run fare alike there. So that run waits for this join step on
// their behalf, and copies are made only when a row satisfies it.

// sharing says how an EACH step is shared.
type sharing struct {
	last int  // the last step that a shared run takes
	join bool // the step after that is a join step
}

// sharingOf returns how step i can be shared, or nil.
func sharingOf(s *rule.Sequence, i int) *sharing {
	// The waiting runs must stay as they are until their windows close.
	if s.Steps[i].Kind != rule.Each || s.Steps[i-1].Kind == rule.Not || s.Steps[i-1].Min != s.Steps[i-1].Max {
		return nil
	}
	plain := func(j int) bool {
		return j < len(s.Steps) && s.Steps[j].Kind == rule.Plain && s.Steps[j].Min == 1 && s.Steps[j].Max == 1 && !s.Steps[j].Adjacent
	}
	test := func(j int) *rule.Test { return &s.Names[s.Steps[j].Label].Test }
	var own uint64
	j := i
	for ; (j == i || plain(j)) && test(j).Reads.Names&^(own|s.Steps[j].Set) == 0; j++ {
		own |= s.Steps[j].Set
	}
	// A user's function is not called for a run that may have no copy.
	join := j > i && plain(j) && test(j).Reads.Names&own == 0 && !test(j).Calls
	if j <= i+1 && !join {
		return nil
	}
	return &sharing{last: j - 1, join: join}
}

// share is a shared run's entry among those of its partition, which are in the order of began.
type share struct {
	began   uint64 // the Seq of the row that the EACH step took
	arrived uint64 // that of the row that its last shared step took, or 0
	run     *run   // until then
	history *node  // from then on, if there is a join step
	bytes   int64  // of that
}

const shareBytes = int64(unsafe.Sizeof(share{}))

// sharesFrom returns the shares that began at or after a row.
func sharesFrom(shares []share, seq uint64) []share {
	i, _ := slices.BinarySearchFunc(shares, seq, func(s share, seq uint64) int { return cmp.Compare(s.began, seq) })
	return shares[i:]
}

// waiting returns the runs that wait for a shared step, by their last row.
func (m *Matcher) waiting(p *partition, step int) *link[run] {
	return p.waits[m.steps[step].Label].all.head
}

// share starts a shared run with the row on offer, which has the step's bit.
func (m *Matcher) share(p *partition, step int) {
	first, label := m.waiting(p, step), m.steps[step].Label
	if first == nil || first.member.history.seq == m.env.Row.Seq || !m.passes(label, nil) {
		return
	}
	r := m.newRun(p, nil)
	r.origin = int8(step)
	p.shares[step].Push(share{began: m.env.Row.Seq, run: r})
	m.bytes += shareBytes
	m.take(r, step, label)
}

// arrive follows a shared run's last shared step. Without a join step its copies are due.
func (m *Matcher) arrive(shared *run) {
	p, step := shared.partition, int(shared.origin)
	s := &sharesFrom(p.shares[step].Items(), shared.history.First(expr.Any, 0).Row.Seq)[0]
	if s.run = nil; m.steps[step].sharing.join {
		s.arrived, s.history, s.bytes = m.env.Row.Seq, shared.history, shared.bytes
		m.bytes += s.bytes
	} else {
		for k := m.waiting(p, step); k != nil && k.member.history.seq < s.began; k = k.next {
			m.settle(m.copyOf(k.member, shared.history))
		}
	}
	m.end(shared)
}

// join makes the copies of a waiting run that stand before the join step, which the row on offer satisfies.
func (m *Matcher) join(waiting *run) {
	step, now := int(waiting.step)+1, m.env.Row.Seq
	next, since := m.steps[step].sharing.last+1, max(waiting.joined, 1)
	label := m.steps[next].Label
	shares := sharesFrom(waiting.partition.shares[step].Items(), waiting.history.seq+1)
	for i := range shares {
		switch s := &shares[i]; {
		case s.arrived-since >= now-since: // not in [since, now): it has been joined already, or cannot be yet
		case next < len(m.steps)-1:
			m.take(m.copyOf(waiting, s.history), next, label)
		default: // the copy is a match at once, so it needs no run and no lasting history
			nodes := m.brief(next - step + 1)
			last := &nodes[next-step]
			last.follow(waiting.history.pushAll(s.history, nodes), m.env.Row, now, int8(label))
			m.complete = append(m.complete, completeRun{last, waiting.window.opener.row})
		}
	}
	waiting.joined = now
}

// copyOf returns the run that a waiting run would be, had it taken the rows of a shared one.
func (m *Matcher) copyOf(waiting *run, shared *node) *run {
	r := m.newRun(waiting.partition, waiting.window)
	r.history = waiting.history.pushAll(shared, make([]node, shared.length))
	r.step, r.count, r.fresh = waiting.step+int8(shared.length), 1, true
	m.charge(r, nodeBytes*int64(shared.length))
	return r
}

// prune ends the shared runs that no longer stand for any copy.
func (m *Matcher) prune(p *partition) {
	for _, step := range m.shared {
		oldest, shares := m.waiting(p, step), &p.shares[step]
		for s := shares.Front(); s != nil && (oldest == nil || oldest.member.history.seq >= s.began); s = shares.Front() {
			if s.run != nil {
				m.end(s.run)
			}
			m.bytes -= shareBytes + s.bytes
			shares.Drop(1)
		}
	}
}
