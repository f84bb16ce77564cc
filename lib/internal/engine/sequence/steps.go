package sequence

import (
	"math/bits"
	"slices"

	"github.com/cep/cep/lib/internal/lang/rule"
)

// step is a rule.Step, with its part in the sharing that shared.go describes.
type step struct {
	rule.Step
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
	return p
}

func (p *program) addStep(s *rule.Sequence, i int) {
	at := &p.steps[i]
	at.Step = s.Steps[i]
	p.hasTapes = p.hasTapes || at.Repeats
	p.stepOf = append(p.stepOf, slices.Repeat([]int{i}, bits.OnesCount64(at.Set))...)
	if at.Adjacent {
		p.adjacent |= at.Set
	}
	if at.sharing = sharingOf(s, i); at.sharing != nil {
		p.shared, p.sharedSet = append(p.shared, i), p.sharedSet|at.Set
		p.steps[i-1].Rests = false // the runs that wait for a shared step are looked up one by one
		if at.sharing.join {
			p.steps[i-1].join = s.Steps[at.sharing.last+1].Set
		}
	}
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
		takes, ends = at.Ahead|at.join, at.Nots
	}
	if taken < at.Max && at.Repeats {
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
	return at.Complete && p.taken(r) >= at.Min
}
