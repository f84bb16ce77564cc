package recognize

import (
	"math/bits"

	"github.com/cep/cep/lib/internal/lang/rule"
)

// stepper is the part of a matcher that gives a row to a partition's runs.
type stepper struct {
	automaton *automaton
	turn      uint64 // counts the rows stepped

	// The variables whose condition the window finder left unfinished: those
	// that need only rows, and those that read the history.
	byRow, byHistory uint64

	satisfied uint64 // the variables that this row satisfies or, if untested or in byHistory, may
	untested  uint64 // of byRow; each is tested once a row, and only if a thread waits for it
	verdicts  []verdict
	judge     judge // for rules that read the history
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
	m.satisfied, m.untested = c.Satisfies, c.Satisfies&m.byRow
	m.automaton.tidy()
	if m.byHistory != 0 {
		m.judge.reset()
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

func (m *matcher) open(p *partition, c *cell) {
	r := m.spareRuns.get()
	r.start, r.active = p.stepped, true
	r.enter(m.firstState(c), r.start)
	if m.byHistory != 0 {
		for range r.state.threads {
			r.memories = append(r.memories, history{start: r.start, end: r.start})
		}
	}
	c.run, p.runs = r, append(p.runs, r)
	p.bytes += runBytes
}

func (m *matcher) firstState(opener *cell) *state {
	return m.automaton.start(m.automaton.anchored && m.form.Starts(&opener.Row))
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
		step := r.state.shortcut(m.satisfied)
		if step == nil {
			step = m.learnStep(r.state, m.satisfied)
		}
		r.advance(p, step)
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
			m.satisfied &^= 1 << label
		}
	}
}

// learnStep is for rules that read no history. All their threads are of one class.
func (s *stepper) learnStep(from *state, satisfied uint64) *step {
	s.verdicts = s.verdicts[:0]
	for _, at := range from.threads {
		v := refused
		if s.automaton.code[at].mayTake(satisfied) {
			v++
		}
		s.verdicts = append(s.verdicts, v)
	}
	found := s.automaton.step(from, s.verdicts)
	s.automaton.addShortcut(from, satisfied, found)
	return found
}
