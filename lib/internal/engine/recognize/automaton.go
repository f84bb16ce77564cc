package recognize

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// state is a list of threads, the preferred first. Each stands at an opTake or
// an opEnd, except that the last may stand at the opAccept.
type state struct {
	threads []int32
	wants   uint64 // the variables that they wait for
	accepts bool
	settled bool // none of them waits

	steps     map[string]*step // by verdicts
	shortcuts *shortcuts       // the steps taken lately, for rules that read no history

	// holder is the run that came to this state at the matcher's given turn.
	holder *run
	turn   uint64
}

// step is what one row does to a state.
type step struct {
	to      *state
	lineage *lineage
}

// shortcuts has steps by the variables that hold, modulo its length. That is a
// prime, so that later variables count too.
type shortcuts [17]struct {
	satisfied uint64
	*step
}

// shortcut returns the step for a row that satisfies those variables, or nil.
func (s *state) shortcut(satisfied uint64) *step {
	if satisfied &= s.wants; s.shortcuts != nil {
		if known := &s.shortcuts[satisfied%uint64(len(s.shortcuts))]; known.satisfied == satisfied {
			return known.step
		}
	}
	return nil
}

func (a *automaton) addShortcut(s *state, satisfied uint64, to *step) {
	if satisfied &= s.wants; s.shortcuts == nil {
		s.shortcuts = new(shortcuts)
		a.bytes += int64(unsafe.Sizeof(*s.shortcuts))
	}
	known := &s.shortcuts[satisfied%uint64(len(s.shortcuts))]
	known.satisfied, known.step = satisfied, to
}

// lineage says where each thread came from. Steps with equal lineages share
// one, so that a run can note a whole stretch of rows in one entry.
type lineage []origin

type origin struct {
	thread int32 // in the state before
	role
}

// code returns the origin as one number, for saving and lending.
func (o origin) code() int64 { return int64(o.thread)<<roleBits | int64(o.role.code()) }

func originOf(code int64) origin { return origin{int32(code >> roleBits), roleOf(code)} }

// A verdict is what a thread makes of a row: it refuses, or takes it and so
// falls into a class. Conditions cannot tell the histories of a class apart,
// so only its preferred thread at each instruction is worth keeping.
type verdict uint32

const refused verdict = 0

// automaton works out states and steps when they are first needed, and
// remembers them up to a limit.
type automaton struct {
	*program
	states   map[string]*state
	lineages map[string]*lineage
	starts   [2]*state // elsewhere, and at the first row of a partition
	bytes    int64
	key      []byte
}

// A pattern can have exponentially many states. These limits leave room for one or two an instruction.
const (
	cacheBytes            = 1 << 20
	cacheBytesInstruction = 1 << 10
	mapEntryBytes         = 64
	emptyMapBytes         = 256
)

func newAutomaton(p *program) *automaton {
	return &automaton{program: p, states: map[string]*state{}, lineages: map[string]*lineage{}}
}

// tidy forgets everything if there is too much. A run keeps its state, and finds a known one at its next step.
func (a *automaton) tidy() {
	if a.bytes <= cacheBytes+cacheBytesInstruction*int64(len(a.code)) {
		return
	}
	for _, s := range a.states {
		s.steps, s.shortcuts, s.holder = nil, nil, nil
	}
	*a = *newAutomaton(a.program)
}

func (a *automaton) start(ofPartition bool) *state {
	known := &a.starts[0]
	if ofPartition {
		known = &a.starts[1]
	}
	if *known == nil {
		c := closure{code: a.code, atStart: ofPartition, seen: map[visit]bool{}}
		c.follow(visit{at: a.entry}, origin{})
		*known = a.state(c.threads)
	}
	return *known
}

// step returns what follows s, given one verdict for each of its threads.
func (a *automaton) step(s *state, verdicts []verdict) *step {
	a.key = a.key[:0]
	for _, v := range verdicts {
		a.key = binary.AppendUvarint(a.key, uint64(v))
	}
	if known := s.steps[string(a.key)]; known != nil {
		return known
	}
	if s.steps == nil {
		s.steps = map[string]*step{}
		a.bytes += emptyMapBytes
	}
	made := new(step)
	s.steps[string(a.key)] = made
	a.bytes += mapEntryBytes + int64(len(a.key))

	c := closure{code: a.code, seen: map[visit]bool{}}
	for i, v := range verdicts {
		if in := a.code[s.threads[i]]; v != refused {
			c.follow(visit{at: in.next, class: v}, origin{int32(i), in.role})
		}
	}
	made.to, made.lineage = a.state(c.threads), a.lineage(c.origins)
	return made
}

func (a *automaton) state(threads []int32) *state {
	a.key = a.key[:0]
	for _, at := range threads {
		a.key = binary.AppendUvarint(a.key, uint64(at))
	}
	if known := a.states[string(a.key)]; known != nil {
		return known
	}
	s := &state{threads: slices.Clone(threads), settled: true}
	for _, at := range threads {
		in := a.code[at]
		s.accepts, s.settled = in.op == opAccept, s.settled && in.op == opAccept
		if in.op == opTake {
			s.wants |= 1 << in.label
		}
	}
	a.states[string(a.key)] = s
	a.bytes += mapEntryBytes + int64(unsafe.Sizeof(*s)) + int64(len(a.key)+4*cap(s.threads))
	return s
}

func (a *automaton) lineage(origins lineage) *lineage {
	a.key = a.key[:0]
	for _, o := range origins {
		a.key = binary.AppendUvarint(a.key, uint64(o.code()))
	}
	if known := a.lineages[string(a.key)]; known != nil {
		return known
	}
	made := slices.Clone(origins)
	a.lineages[string(a.key)] = &made
	a.bytes += mapEntryBytes + int64(len(a.key)) + int64(cap(made))*int64(unsafe.Sizeof(origin{}))
	return &made
}

// finisher returns the preferred thread of s that the end of the partition lets match, or -1.
func (a *automaton) finisher(s *state) int32 {
	return int32(slices.IndexFunc(s.threads, func(at int32) bool {
		if a.code[at].op != opEnd {
			return false
		}
		c := closure{code: a.code, atEnd: true, seen: map[visit]bool{}}
		c.follow(visit{at: at}, origin{})
		return c.accepted
	}))
}

// closure collects the threads that can be reached without taking a row.
type closure struct {
	code           []instruction
	atStart, atEnd bool
	seen           map[visit]bool
	threads        []int32
	origins        lineage
	accepted       bool // so that nothing less preferred matters
}

type visit struct {
	at    int32
	class verdict
	empty int32 // how many of the turns around it have taken no row; they are the innermost
}

func (c *closure) follow(v visit, from origin) {
	in := c.code[v.at]
	waits := in.op == opTake || in.op == opEnd && !c.atEnd
	if waits {
		v.empty = 0
	}
	if c.accepted || c.seen[v] {
		return
	}
	c.seen[v] = true
	switch {
	case waits || in.op == opAccept:
		c.threads, c.origins, c.accepted = append(c.threads, v.at), append(c.origins, from), !waits
	case in.op == opStart && !c.atStart:
	case in.op == opChoose:
		c.follow(visit{in.next, v.class, v.empty}, from)
		c.follow(visit{in.other, v.class, v.empty}, from)
	case in.op == opEnter:
		c.follow(visit{in.next, v.class, v.empty + 1}, from)
	case in.op == opLeave && v.empty > 0:
		c.follow(visit{in.other, v.class, v.empty - 1}, from)
	default:
		c.follow(visit{in.next, v.class, v.empty}, from)
	}
}
