package recognize

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/cep/cep/lib/internal/rule"
)

// stepper is the part of a matcher that gives a row to a partition's runs.
type stepper struct {
	automaton *automaton
	turn      uint64 // counts the rows stepped

	// The variables whose condition the window finder left unfinished: those
	// that need only rows, and those that read the history.
	byRow, byHistory uint64

	holds    uint64 // the variables that this row satisfies or, if untested or in byHistory, may
	untested uint64 // of byRow; each is tested once a row, and only if a thread waits for it
	verdicts []verdict

	// These serve only rules that read the history, and only for one row.
	classes map[string]verdict // by what conditions can tell of a history
	holders map[string]*run    // by threads and their classes
	local   map[verdict]verdict
	next    []history
	global  []verdict
	key     []byte
}

func newStepper(form *rule.Recognize) stepper {
	s := stepper{automaton: newAutomaton(compile(form))}
	for label, name := range form.Names {
		if len(name.Reads.List) > 0 {
			s.byHistory |= 1 << label
		} else if name.Residual != nil {
			s.byRow |= 1 << label
		}
	}
	return s
}

// step opens the window of the next row, and gives the row to every run.
func (m *matcher) step(p *partition) {
	c := p.at(p.stepped)
	m.turn++
	m.holds, m.untested = c.Holds, c.Holds&m.byRow
	m.automaton.tidy()
	if m.byHistory != 0 {
		m.classes, m.holders = emptied(m.classes), emptied(m.holders)
	}
	if c.open {
		m.open(p, c)
	}
	kept := 0
	for i, r := range p.runs {
		if r.idle() {
			m.release(p, r)
		} else if m.advance(p, r) {
			if kept != i {
				p.runs[kept] = r
			}
			kept++
		}
	}
	p.runs = p.runs[:kept]
	if p.stepped++; p.stepped < p.end {
		m.expire(p) // deadlines may have passed while this row waited for those after it
	}
}

// emptied avoids clearing a large map, which costs as much as the most that it ever held.
func emptied[K comparable, V any](old map[K]V) map[K]V {
	const small = 256
	if old == nil || len(old) > small {
		return make(map[K]V, len(old))
	}
	clear(old)
	return old
}

func (m *matcher) open(p *partition, c *cell) {
	r := m.spareRuns.get()
	r.start, r.active = p.stepped, true
	r.enter(m.automaton.start(m.automaton.anchored && m.form.Starts(&c.Row)), r.start)
	if m.byHistory != 0 {
		for range r.state.threads {
			r.memories = append(r.memories, history{start: r.start, end: r.start})
		}
	}
	c.run, p.runs = r, append(p.runs, r)
	p.bytes += runBytes
}

// advance gives the row to one run, and reports whether that goes on by itself.
func (m *matcher) advance(p *partition, r *run) bool {
	if m.untested&r.state.wants != 0 {
		m.testRow(p, m.untested&r.state.wants)
	}
	var holder *run
	if m.byHistory != 0 {
		holder = m.advanceByHistory(p, r)
	} else {
		r.advance(p, m.stepByRow(r.state))
		if r.state.turn != m.turn {
			r.state.turn, r.state.holder = m.turn, r
		}
		holder = r.state.holder
	}
	if r.state.settled {
		m.settleAll(p, r)
		return false
	}
	if holder != r {
		r.join(holder, p.stepped+1)
	}
	return holder == r
}

// show sets the scene for a condition on the row being stepped.
func (m *matcher) show(p *partition, h history) {
	m.whole = view{h, p}
	m.env.Row, m.env.History, m.env.Final, m.env.Partition = &p.at(p.stepped).Row, &m.whole, nil, &m.whole
}

func (m *matcher) testRow(p *partition, variables uint64) {
	m.show(p, history{start: p.stepped, end: p.stepped})
	for m.untested &^= variables; variables != 0; variables &= variables - 1 {
		if label := bits.TrailingZeros64(variables); !m.form.Names[label].Residual(m.env) {
			m.holds &^= 1 << label
		}
	}
}

// mayTake reports whether an instruction waits for a variable that the row can satisfy.
func (s *stepper) mayTake(in instruction) bool { return in.op == opTake && s.holds>>in.label&1 != 0 }

// stepByRow is for rules that read no history. All their threads are of one class.
func (s *stepper) stepByRow(from *state) *step {
	holds := s.holds & from.wants
	for i := range from.shortcuts {
		if from.shortcuts[i].holds == holds {
			return &from.shortcuts[i].step
		}
	}
	s.verdicts = s.verdicts[:0]
	for _, at := range from.threads {
		v := refused
		if s.mayTake(s.automaton.code[at]) {
			v++
		}
		s.verdicts = append(s.verdicts, v)
	}
	found := s.automaton.step(from, s.verdicts)
	const fasterThanAMap = 16
	if len(from.shortcuts) < fasterThanAMap {
		from.shortcuts = append(from.shortcuts, shortcut{holds, *found})
	}
	return found
}

// advanceByHistory tests each thread against its own history. It returns the
// first run of this turn whose threads conditions cannot tell from those of r.
func (m *matcher) advanceByHistory(p *partition, r *run) *run {
	m.next, m.global, m.verdicts, m.local = m.next[:0], m.global[:0], m.verdicts[:0], emptied(m.local)
	for i, at := range r.state.threads {
		h, class := m.judge(p, r.memories[i], m.automaton.code[at])
		if class != refused && m.local[class] == refused {
			m.local[class] = verdict(len(m.local) + 1) // numbered afresh, so that the step is a known one
		}
		m.next, m.global, m.verdicts = append(m.next, h), append(m.global, class), append(m.verdicts, m.local[class])
	}
	s := m.automaton.step(r.state, m.verdicts)
	r.advance(p, s)

	r.memories, m.key = slices.Grow(r.memories[:0], len(s.to.threads)), m.key[:0]
	for i, o := range *s.lineage {
		r.memories = append(r.memories, m.next[o.thread])
		m.key = binary.AppendUvarint(binary.AppendUvarint(m.key, uint64(s.to.threads[i])), uint64(m.global[o.thread]))
	}
	if holder := m.holders[string(m.key)]; holder != nil || s.to.settled {
		return holder
	}
	m.holders[string(m.key)] = r
	return r
}

// judge offers the row to one thread, and returns its longer history and the class of that.
func (m *matcher) judge(p *partition, h history, in instruction) (history, verdict) {
	if !m.mayTake(in) {
		return h, refused
	}
	if m.show(p, h); m.byHistory>>in.label&1 != 0 && !m.form.Names[in.label].Residual(m.env) {
		return h, refused
	}
	m.whole.history = h.with(in.role)
	m.key = m.form.Reads.AppendState(m.key[:0], m.env)
	class := m.classes[string(m.key)]
	if class == refused {
		class = verdict(len(m.classes) + 1)
		m.classes[string(m.key)] = class
	}
	return m.whole.history, class
}
