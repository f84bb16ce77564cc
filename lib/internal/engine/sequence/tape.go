package sequence

import (
	"unsafe"

	"github.com/cep/cep/lib/internal/engine/loan"
	"github.com/cep/cep/lib/internal/lang/expr"
)

// tape holds the rows that a repeating step has taken, for one run or for a
// cohort. It only grows, and lasts as long as some history has a stretch of it.
type tape struct {
	rows      []*expr.Row
	few       [2]*expr.Row // the first memory of rows, since most tapes stay short
	summaries expr.Summaries
	lent      loan.Record
	loaded    int32 // during a Load: its index among the saved tapes
	users     int32 // the stretches of it, summed over all runs
	bytes     int64 // what it is charged for, summaries included
	summed    int64 // the part of that which is for the summaries
}

const (
	tapeBytes  = int64(unsafe.Sizeof(tape{}))
	placeBytes = 12 // a pointer, and the room that append leaves
)

// Row implements expr.Tape.
func (t *tape) Row(place int) *expr.Row { return t.rows[place] }

// First implements expr.Tape.
func (t *tape) First() int { return 0 }

// Summaries implements expr.Tape.
func (t *tape) Summaries() *expr.Summaries { return &t.summaries }

// Loan implements loan.Tape.
func (t *tape) Loan() *loan.Record { return &t.lent }

func (m *Matcher) newTape() *tape {
	m.charge(tapeBytes)
	t := &tape{bytes: tapeBytes}
	t.rows = t.few[:0]
	return t
}

// record appends a row to a tape, which pays so many bytes for the row itself.
func (m *Matcher) record(t *tape, row *expr.Row, rowBytes int64) {
	summed := t.summaries.Bytes()
	more := placeBytes + rowBytes + summed - t.summed
	t.rows, t.bytes, t.summed = append(t.rows, row), t.bytes+more, summed
	m.charge(more)
}

// release takes one user from a tape.
func (m *Matcher) release(t *tape) {
	if t.users--; t.users == 0 {
		m.charge(-t.bytes)
	}
}

// extend adds a stretch to a run's history.
func (m *Matcher) extend(r *run, s stretch, label int) {
	r.history = r.history.withStretch(s, label)
	s.tape.users++
	m.chargeRun(r, nodeBytes+stretchBytes)
}
