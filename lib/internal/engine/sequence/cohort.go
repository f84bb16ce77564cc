package sequence

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/cep/cep/lib/internal/queue"
)

// Runs that took the same row at the same step are in the same state, as far as
// a condition can tell that reads nothing of them but that row. They form a
// cohort, which waits and is tested for all of them at once.
//
// If the condition of a repeating step is of that kind, its cohorts ride: each
// row goes on one tape, of which every member has a growing stretch. A row then
// costs a member nothing, unless it brings the member to its minimum or maximum.
type cohort struct {
	run // waits for the members, and shows conditions the history of any one

	// The members, those with most rows first.
	short queue.PlacedHeap[*run] // below the step's minimum
	ready queue.PlacedHeap[*run]

	// These are for a cohort that rides.
	tape   *tape
	rows   int64 // taken since it was formed
	trimAt int   // the length of the tape at which its unused front is next looked for
}

const cohortBytes = int64(unsafe.Sizeof(cohort{}))

// leastCohort is the number of runs from which a cohort costs less than stepping each by itself.
const leastCohort = 4

// Before orders the members of a cohort.
func (r *run) Before(other *run) bool { return r.extra.base < other.extra.base }

// Place implements queue.Placeable.
func (r *run) Place() *int32 { return &r.extra.place }

func (c *cohort) size() int { return len(c.short) + len(c.ready) }

// members returns the members in a list of their own.
func (c *cohort) members() []*run { return slices.Concat(c.ready, c.short) }

func (c *cohort) taken(member *run) int { return int(c.rows - member.extra.base) }

func (m *Matcher) newCohort(step int8, t *tape) *cohort {
	c := &cohort{run: run{step: step, isCohort: true}, tape: t}
	m.chargeRun(&c.run, cohortBytes+m.runBytes)
	m.extraOf(&c.run).cohort = c
	return c
}

// mayWant reports whether some member would act on a row that satisfies a name for which the cohort waits.
func (m *Matcher) mayWant(c *cohort, name uint64) bool {
	return len(c.ready) > 0 || name == m.steps[c.step].Set
}

// enlist adds a run to a cohort. The run waits by itself only for the names whose conditions tell it from the others.
func (m *Matcher) enlist(c *cohort, r *run) {
	extra, taken := m.extraOf(r), m.taken(r)
	extra.cohort, extra.base = c, c.rows-int64(taken)
	if c.history = r.history; taken >= m.steps[c.step].Min {
		m.makeReady(c, r)
		return
	}
	c.short.Push(r)
	r.stopWaiting()
}

func (m *Matcher) makeReady(c *cohort, r *run) {
	at, unkeyed := &m.steps[c.step], uint64(0)
	if c.tape != nil {
		unkeyed = at.Unkeyed
	}
	c.ready.Push(r)
	m.await(r, (at.Ahead|at.Nots)&^at.Alike, unkeyed)
}

// awaitAsOne makes a cohort wait, with the rows that it has now.
func (m *Matcher) awaitAsOne(c *cohort) {
	at := &m.steps[c.step]
	switch {
	case c.tape == nil:
		m.await(&c.run, at.Alike, 0)
	case at.Min == at.Max: // a member leaves as soon as it is ready
		m.await(&c.run, at.Set, 0)
	default:
		m.await(&c.run, at.Set|at.Alike, 0)
	}
	if c.tape != nil && at.Adjacent {
		m.p.adjacent = append(m.p.adjacent, &c.run)
	}
}

// leaveCohort takes a run out of its cohort, if it has one. A cohort ends with its last member.
func (m *Matcher) leaveCohort(r *run) {
	if r.extra == nil || r.extra.cohort == nil {
		return
	}
	c := r.extra.cohort
	if place := int(r.extra.place); place < len(c.ready) && c.ready[place] == r {
		c.ready.Remove(r)
	} else {
		c.short.Remove(r)
	}
	if r.extra.cohort = nil; c.tape != nil {
		r.history.stretch.to = len(c.tape.rows)
	}
	switch {
	case len(c.ready) > 0:
		c.history = c.ready[0].history
	case len(c.short) > 0:
		c.history = c.short[0].history
	default:
		c.stopWaiting()
		m.charge(-int64(c.bytes))
		c.run = run{ended: true}
	}
}

// nominateMembers passes on to a cohort's ready members the names ahead that the row on offer satisfies.
func (m *Matcher) nominateMembers(c *cohort) {
	if ahead := c.passed &^ m.steps[c.step].Set; ahead != 0 {
		for _, r := range c.ready {
			m.nominate(r, ahead)
		}
	}
}

// ride gives the row on offer to the cohorts that take it, and to the other runs that take
// it at a riding step. All that take it at one step become one cohort, if they are enough.
func (m *Matcher) ride() {
	takers := slices.DeleteFunc(m.cohorts, func(c *cohort) bool {
		takes := c.passed&m.steps[c.step].Set != 0
		c.passed = 0
		return !takes
	})
	for _, c := range takers {
		if largest := m.riding[c.step]; largest == nil {
			m.riding[c.step], m.ridden = c, append(m.ridden, c.step)
		} else if largest.size() < c.size() {
			m.riding[c.step] = c
		}
	}
	// The smaller cohorts move to the largest, so that no run moves often.
	for _, c := range takers {
		if largest := m.riding[c.step]; c != largest {
			for _, r := range c.members() {
				m.leaveCohort(r)
				m.board(largest, r)
			}
		}
	}
	for _, r := range m.boarding {
		c := m.riding[r.step]
		if c == nil && len(m.boarding) < leastCohort {
			m.takeAlone(r, m.steps[r.step].Label)
			m.moved(r)
			continue
		} else if c == nil {
			c = m.newCohort(r.step, m.newTape())
			m.riding[r.step], m.ridden = c, append(m.ridden, r.step)
		}
		m.board(c, r)
	}
	for _, step := range m.ridden {
		c := m.riding[step]
		m.riding[step] = nil
		m.advanceCohort(c)
	}
	m.cohorts, m.boarding, m.ridden = emptied(m.cohorts), emptied(m.boarding), m.ridden[:0]
}

// board starts a run's stretch at the row that a cohort is about to take. Until then nothing may read that history.
func (m *Matcher) board(c *cohort, r *run) {
	m.extend(r, stretch{c.tape, len(c.tape.rows), growing}, m.steps[c.step].Label)
	r.stopWaiting()
	extra := m.extraOf(r)
	extra.cohort, extra.base = c, c.rows-int64(m.taken(r))
	c.short.Push(r)
	c.history = r.history
}

// advanceCohort puts the row on offer on a cohort's tape, and sees to the members that reach a bound of their step.
func (m *Matcher) advanceCohort(c *cohort) {
	if len(c.tape.rows) >= c.trimAt {
		m.trim(c)
	}
	row, bytes := m.keep()
	m.record(c.tape, row, bytes)
	c.rows++
	m.awaitAsOne(c)

	at := &m.steps[c.step]
	for len(c.short) > 0 && c.taken(c.short[0]) >= at.Min {
		r := c.short[0]
		c.short.Remove(r)
		if at.Min == at.Max {
			c.ready.Push(r)
		} else {
			m.makeReady(c, r)
		}
	}
	for len(c.ready) > 0 && c.taken(c.ready[0]) >= at.Max {
		r := c.ready[0]
		m.leaveCohort(r)
		m.moved(r)
	}
}

// leastTrim keeps short tapes from being copied over and over.
const leastTrim = 64

// trim moves a cohort to a new tape once its members use less than half of the
// old one, which then lasts only as long as the runs that have left need it.
func (m *Matcher) trim(c *cohort) {
	old := c.tape
	if unused := len(old.rows); unused >= leastTrim {
		members := c.members()
		for _, r := range members {
			unused = min(unused, r.history.stretch.from)
		}
		if unused > len(old.rows)/2 {
			c.tape = m.newTape()
			for _, row := range old.rows[unused:] {
				m.record(c.tape, row, row.Size())
			}
			for _, r := range members {
				s := r.history.stretch
				s.tape, s.from = c.tape, s.from-unused
				c.tape.users++
				m.release(old)
			}
		}
	}
	length := len(c.tape.rows)
	c.trimAt = length + max(length, c.size(), leastTrim)
}

// disband ends a cohort of an ADJACENT step that has missed a row.
func (m *Matcher) disband(c *cohort) {
	for _, r := range c.members() {
		m.leaveCohort(r)
		m.settle(r, false)
	}
}

// rest settles runs that can take no more rows at their step. Those that are alike must follow each other.
func (m *Matcher) rest(runs []*run) {
	for len(runs) > 0 {
		first, n := runs[0], 1
		for n < len(runs) && runs[n].step == first.step && runs[n].history.lastSeq() == first.history.lastSeq() {
			n++
		}
		if n < leastCohort {
			for _, r := range runs[:n] {
				m.settle(r, true)
			}
		} else {
			c := m.newCohort(first.step, nil)
			for _, r := range runs[:n] {
				m.enlist(c, r)
			}
			m.awaitAsOne(c)
		}
		runs = runs[n:]
	}
}

// byState orders runs so that those which took the same row at the same step follow each other.
func byState(a, b *run) int {
	return cmp.Or(cmp.Compare(a.history.lastSeq(), b.history.lastSeq()), cmp.Compare(a.step, b.step))
}

// emptied returns a list with no items, which keeps nothing alive.
func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}
