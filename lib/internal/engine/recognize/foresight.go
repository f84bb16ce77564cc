package recognize

import (
	"math"

	"github.com/cep/cep/lib/internal/engine/match"
)

// foresight works out which windows the selector is sure to skip, so that they
// need not be measured or sent. The selector's walk lands on a row after a
// failure on the row before, or by the skip of a match. A matcher that has had
// every window of a partition for as long as WITHIN knows all the landings
// there can be. By the time that the matcher rules a window out, it has sent the results
// that make the selector skip it, so the matches are the same with or without foresight.
type foresight struct {
	frontier place // the windows before it are decided, or ruled out
	pending  bool  // the walk may land on the row that comes next

	// blind is the time before which a row may be in the match of a window that is not here.
	blind int64
}

// prospect is what a cell holds for foresight.
type prospect struct {
	landing  bool  // the walk may land here
	foreign  bool  // this matcher does not know the outcome of its window
	ruledOut bool  // the walk cannot land here, whatever is learned later
	skips    int32 // how many of the next rows the walk passes over from here, once the window is decided
}

// mayHide notes that a window which opened by that time may be elsewhere.
func (m *matcher) mayHide(p *partition, opened int64) {
	p.blind = max(p.blind, m.reach(opened))
}

// reach returns a time that is after every row in the match of a window that opened by the given time.
func (m *matcher) reach(opened int64) int64 {
	if m.plan.OpenEnded {
		return math.MaxInt64
	}
	return match.Later(opened, m.plan.Within)
}

// foresee moves the frontier up to the first undecided window that the walk may land on.
func (m *matcher) foresee(p *partition) {
	for ; p.frontier < p.end; p.frontier++ {
		c := p.at(p.frontier)
		switch {
		case !c.landing || c.ruledOut:
			c.ruledOut = true
		case c.open:
			return
		case c.foreign:
			m.mayHide(p, c.Time)
			p.land(p.frontier + 1)
		default:
			p.land(p.frontier + 1 + int(c.skips))
		}
		if c.Time < p.blind {
			p.land(p.frontier + 1)
		}
	}
}

func (p *partition) land(i place) {
	if i == p.end {
		p.pending = true
	} else {
		p.at(i).landing = true
	}
}
