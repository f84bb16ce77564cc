package recognize

import (
	"container/heap"
	"math"

	"github.com/cep/cep/lib/event"
)

// timer wakes a partition at or before its next deadline. Most windows are
// settled long before theirs, so they have no timer of their own.
type timer struct {
	due int64
	id  uint32
}

// timers is a heap with the earliest on top.
type timers []timer

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].due < t[j].due }
func (t timers) Swap(i, j int)      { t[i], t[j] = t[j], t[i] }
func (t *timers) Push(item any)     { *t = append(*t, item.(timer)) }

// Pop returns nothing, which saves an allocation: look at the top first.
func (t *timers) Pop() any {
	*t = (*t)[:len(*t)-1]
	return nil
}

// later adds a duration to a time, and stops at the end of time.
func later(time, duration int64) int64 { return min(time, math.MaxInt64-duration) + duration }

// nextDeadline moves p.unexpired to the oldest window that has a run, and returns its deadline.
func (m *matcher) nextDeadline(p *partition) (deadline int64, found bool) {
	for ; p.unexpired < p.stepped; p.unexpired++ {
		if c := p.at(p.unexpired); c.run != nil {
			return later(c.Time, m.plan.Within), true
		}
	}
	return 0, false
}

func (m *matcher) setTimer(id uint32, p *partition) {
	// A deadline in the past is waiting for rows, and the next Offer looks at it.
	if due, found := m.nextDeadline(p); found && due > m.now {
		m.slots[id].timed = true
		heap.Push(&m.timers, timer{due, id})
	}
}

// Advance implements match.Matcher.
func (m *matcher) Advance(now int64) {
	for len(m.timers) > 0 && m.timers[0].due <= now {
		t := m.timers[0]
		heap.Pop(&m.timers)
		m.slots[t.id].timed = false
		if p := m.partition(t.id); p != nil {
			m.bytes -= p.bytes
			m.at, m.now = event.Point{Time: t.due}, t.due
			m.expire(p)
			m.tidy(t.id, p)
		}
	}
	m.now = max(m.now, now)
}

// expire settles the windows whose deadline has passed, and all of whose rows have been stepped.
func (m *matcher) expire(p *partition) {
	for m.plan.Within > 0 {
		deadline, found := m.nextDeadline(p)
		if !found || deadline > m.now || p.stepped < p.end && p.at(p.stepped).Time < deadline {
			return
		}
		r := p.at(p.unexpired).run
		m.settle(p, r)
		m.retire(p, r)
	}
}
