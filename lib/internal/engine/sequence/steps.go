package sequence

import (
	"math/bits"
	"slices"

	"github.com/cep/cep/lib/internal/lang/rule"
)

// step is a rule.Step, with what a run that stands at it can do next.
type step struct {
	rule.Step
	next     []int  // the steps that can come next, farthest first
	ahead    uint64 // their names
	nots     uint64 // the names of the NOT steps directly after it
	complete bool   // every later step is a NOT, or has minimum 0
	repeats  bool   // its rows go on a tape

	// See cohort.go.
	rides   bool   // runs that can take more rows here do so in cohorts
	rests   bool   // runs that can take no more are worth a cohort too
	alike   uint64 // the names ahead whose conditions cannot tell the runs of a cohort apart
	unkeyed uint64 // the other names ahead whose equality reads this step's rows

	// See shared.go.
	sharing *sharing // of an EACH step
	join    uint64   // on the step before that one: the name of its join step
}

// program is the steps of one rule.
type program struct {
	steps     []step
	stepOf    []int        // by label
	tests     []*rule.Test // by label, and then UNTIL's if there is one
	adjacent  uint64       // the names that take only the very next row
	shared    []int        // the EACH steps that are shared
	sharedSet uint64       // their names
	hasTapes  bool
	runBytes  int64 // what any run costs beyond its own struct and history
}

func newProgram(s *rule.Sequence) *program {
	p := &program{steps: make([]step, len(s.Steps))}
	for i := range s.Names {
		p.tests = append(p.tests, &s.Names[i].Test)
	}
	if s.Until != nil {
		p.tests = append(p.tests, s.Until)
	}
	if slices.ContainsFunc(p.tests, func(t *rule.Test) bool { return t.Equality != nil }) {
		p.runBytes = keyedWaitBytes
	}
	for i := range s.Steps {
		p.addStep(s, i)
	}
	for i := range p.steps {
		p.planCohorts(i)
	}
	return p
}

func (p *program) addStep(s *rule.Sequence, i int) {
	at := &p.steps[i]
	at.Step, at.complete = s.Steps[i], true
	at.repeats = at.Kind == rule.Plain && at.Max > 1
	p.hasTapes = p.hasTapes || at.repeats
	p.stepOf = append(p.stepOf, slices.Repeat([]int{i}, bits.OnesCount64(at.Set))...)
	if at.Adjacent {
		p.adjacent |= at.Set
	}
	for j := i + 1; j < len(s.Steps) && at.complete; j++ {
		later := s.Steps[j]
		if later.Kind == rule.Not {
			at.nots |= later.Set
			continue
		}
		at.next = append([]int{j}, at.next...)
		at.ahead |= later.Set
		at.complete = later.Min == 0
	}
	if at.sharing = sharingOf(s, i); at.sharing != nil {
		p.shared, p.sharedSet = append(p.shared, i), p.sharedSet|at.Set
		if at.sharing.join {
			p.steps[i-1].join = s.Steps[at.sharing.last+1].Set
		}
	}
}

func (p *program) planCohorts(i int) {
	at := &p.steps[i]
	if at.Kind == rule.All || at.Kind == rule.Not {
		return
	}
	own := p.tests[at.Label]
	// Runs that have taken the same row by an equality have the same value on their side of it.
	sameKey := own.Equality != nil && own.Equality.Names&at.Set == 0 && own.Equality.RestLastOf&at.Set != 0
	at.rides = at.repeats && (own.LastOf&at.Set != 0 || sameKey)

	for names := at.ahead | at.nots; names != 0; names &= names - 1 {
		bit, test := names&-names, p.tests[bits.TrailingZeros64(names)]
		if test.LastOf&at.Set != 0 {
			at.alike |= bit
			at.rests = at.rests || test.Reads.Names != 0 && test.Equality == nil
		} else if test.Equality != nil && test.Equality.Names&at.Set != 0 {
			at.unkeyed |= bit
		}
	}
	// The runs before an ADJACENT step last one row, and those before a shared EACH are looked up one by one.
	at.rests = at.rests && i > 0 && at.ahead&(p.adjacent|p.sharedSet) == 0
}

// taken returns how many rows a run has taken at its step.
func (p *program) taken(r *run) int {
	if at := &p.steps[r.step]; at.Max > 1 {
		return r.history.Count(at.Set)
	}
	return 1
}

// wants returns the names for which a row would move the run on, and those for
// which it would end it. fresh says that the run took the partition's latest row.
func (p *program) wants(r *run, fresh bool) (takes, ends uint64) {
	at, taken := &p.steps[r.step], p.taken(r)
	if taken >= at.Min {
		takes, ends = at.ahead|at.join, at.nots
	}
	if taken < at.Max && at.repeats {
		takes |= at.Set
	} else if taken < at.Max {
		takes |= at.Set &^ r.history.labels()
	}
	if !fresh {
		takes &^= p.adjacent
	}
	return takes, ends
}

func (p *program) isComplete(r *run) bool {
	at := &p.steps[r.step]
	return at.complete && p.taken(r) >= at.Min
}
