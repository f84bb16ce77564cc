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
	arrived uint64 // if there is a join step: the Seq of the row that its last shared step took, or 0 until then
	run     *run
}

const shareBytes = int64(unsafe.Sizeof(share{}))

// sharesFrom returns the shares that began at or after a row.
func sharesFrom(shares []share, seq uint64) []share {
	i, _ := slices.BinarySearchFunc(shares, seq, func(s share, seq uint64) int { return cmp.Compare(s.began, seq) })
	return shares[i:]
}

// waiting returns the runs that wait for a shared step, in the order of their last rows.
func (m *Matcher) waiting(step int) *bucket { return &m.p.indexes[m.steps[step].Label].all }

// share starts a shared run with the row on offer, which has the step's bit.
func (m *Matcher) share(step int) {
	first, label := m.waiting(step).first, m.steps[step].Label
	if first == nil || m.isFresh(first.run) || !m.passes(label) {
		return
	}
	r := m.newShared()
	m.p.shares[step].Push(share{began: m.env.Row.Seq, run: r})
	m.take(r, label)
}

// newShared returns a shared run, and pays for its entry among the shares.
func (m *Matcher) newShared() *run {
	r := new(run)
	m.charge(shareBytes)
	m.chargeRun(r, runBytes+m.runBytes)
	return r
}

// settleShared follows each row that a shared run takes. After its last shared step its copies are due, unless there is a join step.
func (m *Matcher) settleShared(shared *run) {
	first := shared.history.First(expr.Any, 0)
	step := m.stepOf[first.Label]
	sharing := m.steps[step].sharing
	if int(shared.step) < sharing.last {
		m.await(shared, m.steps[shared.step].Ahead, 0)
		return
	}
	if sharing.join {
		shared.stopWaiting()
		if own := sharesFrom(m.p.shares[step].Items(), first.Row.Seq); len(own) > 0 && own[0].run == shared {
			own[0].arrived = shared.history.lastSeq()
		}
		return
	}
	for r := range m.waiting(step).runs {
		if r.history.lastSeq() >= first.Row.Seq {
			break
		}
		m.settle(m.copyOf(r, shared.history), true)
	}
	m.end(shared)
}

// join makes the copies of a waiting run that stand before the join step, which the row on offer satisfies.
func (m *Matcher) join(waiting *run) {
	step, now, extra := int(waiting.step)+1, m.env.Row.Seq, m.extraOf(waiting)
	next, since := m.steps[step].sharing.last+1, max(extra.joined, 1)
	label := m.steps[next].Label
	shares := sharesFrom(m.p.shares[step].Items(), waiting.history.lastSeq()+1)
	for i := range shares {
		switch s := &shares[i]; {
		case s.arrived < since || s.arrived >= now: // it has been joined already, or cannot be yet
		case next < len(m.steps)-1:
			m.take(m.copyOf(waiting, s.run.history), label)
		default: // the copy is a match at once, so it needs no run and no lasting history
			nodes := m.brief(next - step + 1)
			last := &nodes[next-step]
			*last = node{previous: waiting.history.withAll(s.run.history, nodes[:next-step]), row: m.env.Row, label: int8(label)}
			m.complete = append(m.complete, completeRun{last, &waiting.window.opener})
		}
	}
	extra.joined = now
}

// copyOf returns the run that a waiting run would be, had it taken the rows of a shared one.
func (m *Matcher) copyOf(waiting *run, shared *node) *run {
	nodes := make([]node, shared.Count(expr.Any))
	r := m.newCopy(waiting.window, waiting.history.withAll(shared, nodes))
	m.chargeRun(r, nodeBytes*int64(len(nodes)))
	return r
}

// prune ends the shared runs that no longer stand for any copy.
func (m *Matcher) prune() {
	for _, step := range m.shared {
		oldest, shares := m.waiting(step).first, &m.p.shares[step]
		for s := shares.Front(); s != nil && (oldest == nil || oldest.run.history.lastSeq() >= s.began); s = shares.Front() {
			m.forget(*s)
			shares.Drop(1)
		}
	}
}

func (m *Matcher) forget(s share) {
	if !s.run.ended {
		m.end(s.run)
	}
	m.charge(-shareBytes)
}
