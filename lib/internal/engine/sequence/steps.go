package sequence

import (
	"github.com/cep/cep/lib/internal/lang/rule"
)

// step is a rule.Step, with what a run that stands at it can do next.
type step struct {
	rule.Step
	next     []int  // the steps that can come next, farthest first
	ahead    uint64 // their names
	nots     uint64 // the names of the NOT steps directly after it
	complete bool   // every later step is a NOT, or has minimum 0

	sharing *sharing // of an EACH step; see shared.go
	join    uint64   // on the step before that one: the name of its join step
}

// program is the steps of one rule.
type program struct {
	steps    []step
	adjacent uint64 // the names that take only the very next row

	shared    []int  // the EACH steps that are shared
	sharedSet uint64 // their names
}

func newProgram(s *rule.Sequence) *program {
	p := &program{steps: make([]step, len(s.Steps))}
	for i, plain := range s.Steps {
		at := &p.steps[i]
		at.Step, at.complete = plain, true
		if plain.Adjacent {
			p.adjacent |= plain.Set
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
			p.shared, p.sharedSet = append(p.shared, i), p.sharedSet|plain.Set
			if at.sharing.join {
				p.steps[i-1].join = s.Steps[at.sharing.last+1].Set
			}
		}
	}
	return p
}

// wants returns the names for which a row would move the run on, and those for which it would end it.
func (p *program) wants(r *run) (takes, ends uint64) {
	at := &p.steps[r.step]
	if int(r.count) >= at.Min {
		takes, ends = at.ahead|at.join, at.nots
	}
	if int(r.count) < at.Max {
		takes |= at.Set &^ r.filled
	}
	if !r.fresh {
		takes &^= p.adjacent
	}
	return takes, ends
}

func (p *program) isComplete(r *run) bool {
	at := &p.steps[r.step]
	return at.complete && int(r.count) >= at.Min
}
