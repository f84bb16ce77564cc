package recognize

import "github.com/cep/cep/lib/event"

// Where conditions are all settled by the window finder, a window is a plain
// walk through the automaton's states. While a partition's windows are short,
// it is cheaper to take them one at a time than to give each a run: only the
// window at the frontier sees each row as it comes, and those that its match
// skips never see any. The others are put off until it is their turn, or until
// CatchUp, and their results then bear the points that runs would have given.

const (
	// A partition that holds more rows gives its windows runs, which share their work.
	maxScouted = 16
	// The partition goes back to scouting when it is down to this many rows.
	scoutAgain = 4
)

// scout is how far one window has come.
type scout struct {
	start, next place
	state       *state // nil before its first row
	best        finish
	lineages    [maxScouted]*lineage // of each row's step
}

// scout decides the windows at the frontier, as far as the rows allow.
func (m *matcher) scout(p *partition) {
	for lead := &p.lead; p.frontier < p.end; lead.state = nil {
		if lead.state == nil {
			m.setOut(p, lead, p.frontier)
		}
		if !m.pursue(p, lead) {
			return
		}
	}
}

// expireScouted ends the windows whose deadline is now.
func (m *matcher) expireScouted(p *partition) {
	for deadline, _ := m.nextDeadline(p); deadline <= m.now; deadline, _ = m.nextDeadline(p) {
		if p.frontier == p.end {
			p.at(p.end - 1).open = false
			return
		}
		m.at = event.Point{Time: deadline}
		m.conclude(p, &p.lead)
		p.lead.state = nil
		m.scout(p)
	}
}

func (m *matcher) setOut(p *partition, s *scout, start place) {
	first := m.automaton.starts[0]
	if first == nil || m.automaton.anchored {
		first = m.firstState(p.at(start))
	}
	s.start, s.next, s.state, s.best = start, start, first, finish{}
	s.best.improve(first, start)
}

// pursue gives a window the rows that it has not seen, and reports whether that decided it.
func (m *matcher) pursue(p *partition, s *scout) (decided bool) {
	for s.next < p.end {
		c := p.at(s.next)
		step := s.state.shortcut(c.Satisfies)
		if step == nil {
			m.automaton.tidy()
			step = m.learnStep(s.state, c.Satisfies)
		}
		taken := s.next - s.start
		s.next, s.state, s.lineages[uint(taken)%maxScouted] = s.next+1, step.to, step.lineage
		if s.best.improve(step.to, s.next); step.to.settled {
			m.at = c.Point()
			m.conclude(p, s)
			return true
		}
		if taken == m.patience {
			m.at = c.Point()
			m.announce(p.at(s.start))
		}
	}
	return false
}

func (m *matcher) conclude(p *partition, s *scout) {
	if s.best.found {
		m.reportMatch(p, m.tracer.retrace(s))
	} else {
		m.reportFailure(p, p.at(s.start))
	}
}

// CatchUp implements match.Matcher.
func (m *matcher) CatchUp() {
	for _, id := range m.behind {
		m.catchUp(id)
		m.slots[id].behind = false
	}
	m.behind = m.behind[:0]
}

// catchUp pursues the windows that one partition has put off. The lead stays open, and so does the partition.
func (m *matcher) catchUp(id uint32) {
	p := m.partition(id)
	if p == nil || !p.scouting || !m.slots[id].behind {
		return
	}
	m.bytes -= p.bytes
	for i := p.frontier + 1; i < p.end; i++ {
		if p.at(i).open {
			m.setOut(p, &m.follower, i)
			m.pursue(p, &m.follower)
		}
	}
	m.tidy(id, p)
}

// share ends scouting, and gives each open window a run.
func (m *matcher) share(p *partition) {
	if !p.scouting {
		return
	}
	for p.scouting = false; p.stepped < p.end; {
		m.at = p.at(p.stepped).Point()
		m.step(p)
		m.announceDue(p)
	}
}

// unshare lets go of the runs, for scouting finds all that they knew again.
func (m *matcher) unshare(p *partition) {
	for i := p.first; i < p.end; i++ {
		if c := p.at(i); c.run != nil {
			m.retire(p, c.run)
			c.run = nil
		}
	}
	m.releaseRoots(p)
	p.scouting, p.lead.state, p.stepped, p.unexpired = true, nil, p.first, p.first
}
