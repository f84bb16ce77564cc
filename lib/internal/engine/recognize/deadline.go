package recognize

import (
	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/queue"
)

// timer wakes a partition at or before its next deadline. Most windows are
// settled long before theirs, so they have no timer of their own.
type timer struct {
	due int64
	id  uint32
}

func (t timer) Before(other timer) bool { return t.due < other.due }

// nextDeadline returns the deadline of the window that is scouted, or else
// moves p.unexpired to the oldest window that has a run, and returns that window's.
func (m *matcher) nextDeadline(p *partition) (deadline int64, found bool) {
	if p.scouting {
		return match.Later(p.at(min(p.frontier, p.end-1)).Time, m.plan.Within), m.plan.Within > 0
	}
	for ; p.unexpired < p.stepped; p.unexpired++ {
		if c := p.at(p.unexpired); c.run != nil {
			return match.Later(c.Time, m.plan.Within), true
		}
	}
	return 0, false
}

func (m *matcher) setTimer(id uint32, p *partition) {
	// A deadline in the past is waiting for rows, and the next Offer looks at it.
	if due, found := m.nextDeadline(p); found && due > m.now {
		m.slots[id].timed = true
		m.timers.Push(timer{due, id})
	}
}

// pruneTimers keeps the timers in proportion to the partitions. Remove leaves a
// timer without a partition, and Load may give a partition a second one.
func (m *matcher) pruneTimers() {
	const slack = 1024
	if len(m.timers) <= 2*m.live+slack {
		return
	}
	old := m.timers
	m.timers = make(queue.Heap[timer], 0, m.live+slack)
	for _, t := range old {
		m.slots[t.id].timed = false
	}
	for _, t := range old {
		if s := m.slots[t.id]; s.partition != nil && !s.timed {
			m.setTimer(t.id, s.partition)
		}
	}
}

// Advance implements match.Matcher.
func (m *matcher) Advance(now int64) {
	if len(m.timers) > 0 && m.timers[0].due <= now { // apart from the rest, so that it is inlined
		m.ring(now)
	}
	m.now = max(m.now, now)
}

func (m *matcher) ring(now int64) {
	for len(m.timers) > 0 && m.timers[0].due <= now {
		t := m.timers.Pop()
		m.slots[t.id].timed = false
		if p := m.partition(t.id); p != nil {
			m.bytes -= p.bytes
			m.at, m.now = event.Point{Time: t.due}, t.due
			if p.scouting {
				m.expireScouted(p)
			} else {
				m.expire(p)
			}
			m.tidy(t.id, p)
		}
	}
}

// overdue reports whether the next deadline has passed, and all rows before it have been stepped.
func (m *matcher) overdue(p *partition) bool {
	if m.plan.Within == 0 {
		return false
	}
	deadline, found := m.nextDeadline(p)
	return found && deadline <= m.now && (p.scouting || p.stepped == p.end || p.at(p.stepped).Time >= deadline)
}

// expire settles the windows that are overdue.
func (m *matcher) expire(p *partition) {
	for m.overdue(p) {
		r := p.at(p.unexpired).run
		m.settle(p, r)
		m.retire(p, r)
	}
}
