package recognize

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/loan"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/lang/syntax"
	"github.com/cep/cep/lib/internal/pack"
)

// A match that is costly to report, and that a skip may drop, is left to the
// selector. It is costly if its output grows with its rows, or if its roles keep
// changing, so that tracing it does. The matcher then lends the partition's rows,
// and the notes of the runs that searched for the window. Both are shared with
// other windows, so the result is small, and only the matches that are kept are traced.
//
// The result's head is that of kindMatched, and its body the key and then the place
// of the opener, the number of rows, and the thread that matched. The first stretch
// has the rows, with those after them that NEXT can see. Each other has the notes
// of one run, and as its label the first row, from 0, for which they count.
// A note is lent as a row whose time is its place, and whose value is its lineage.
const (
	lentValues  = 3
	originBytes = 4 // thread<<roleBits | role, big-endian
)

// Scouts always measure their matches. ALL ROWS makes several results of a measured match
// and one of a lent match, so they must not see a match that runs would have lent.
const _ = uint(loan.Short - maxScouted)

// lends reports whether a plan's long matches may be left to the selector.
func lends(plan *rule.Plan) bool {
	form := plan.Form.(*rule.Recognize)
	return !plan.MeasuresCall() && (form.Rows != syntax.OneRow || form.Skip.Kind != syntax.SkipToNextRow)
}

// lending is what the matcher needs to build a loan.
type lending struct {
	traced    run // has the log of a match that is already traced
	logs      []logTape
	stretches []loan.Stretch
}

// traceBudget returns how many steps to spend on tracing a window's match, before lending the notes instead.
// It allows for the parts of the pattern that do not loop, and for the notes that no other window shares.
func (m *matcher) traceBudget(r *run) int {
	if m.lend == nil {
		return math.MaxInt
	}
	budget := loan.Short + 2*len(m.automaton.code)
	if r.child == nil {
		budget += len(r.log)
	}
	return budget
}

// lendTraced lends a match whose roles are known, as the notes of a run with one thread.
func (m *matcher) lendTraced(p *partition, h history) {
	r := &m.traced
	for s := h.last; s != nil; s = s.before {
		r.log = append(r.log, note{s.from, m.automaton.lineage(lineage{{0, s.role}})})
	}
	slices.Reverse(r.log)
	r.start = h.start
	m.lendPath(p, []*run{r}, finish{end: h.end})
	r.log, r.lent = emptied(r.log), nil
}

// lendPath lends the match of the first run's window, which the last run has found.
func (m *matcher) lendPath(p *partition, path []*run, best finish) {
	start := path[0].start
	m.logs = slices.Grow(m.logs[:0], len(path))[:len(path)]
	m.stretches = append(m.stretches[:0], loan.Stretch{Tape: p, From: start, To: min(best.end+m.form.Measures.Next, p.end)})
	for i, from := 0, start; i < len(path) && from < best.end; i++ {
		r, end := path[i], best.end
		if i+1 < len(path) {
			end = r.joined
		}
		log := &m.logs[i]
		log.run = r
		m.stretches = append(m.stretches, loan.Stretch{
			Tape: log, From: log.First() + noteOf(r.log, from), To: log.First() + noteOf(r.log, end-1) + 1, Label: from - start,
		})
		from = end
	}
	c := p.at(start)
	m.values = m.plan.AppendKey(m.head(kindMatched, 0), &c.Row)
	m.values = append(m.values, event.Int(int64(start)), event.Int(int64(best.end-start)), event.Int(int64(best.thread)))
	m.lend(m.at, c.Seq, m.values, m.stretches)
	for i := range m.logs {
		m.logs[i].run = nil
	}
	clear(m.stretches)
}

// Loan implements loan.Tape.
func (p *partition) Loan() *loan.Record { return &p.lent }

// logTape shows a run's log as a loan.Tape.
type logTape struct {
	*run
	row     expr.Row
	origins []byte
}

// logLoan is kept by the few runs whose log is lent as a tape.
type logLoan struct {
	loan.Record
	dropped int // notes, from the log's start since then
}

// First implements loan.Tape.
func (t *logTape) First() int {
	if t.lent == nil {
		return 0
	}
	return t.lent.dropped
}

// Row implements loan.Tape.
func (t *logTape) Row(i int) *expr.Row {
	n := t.log[i-t.First()]
	t.origins = t.origins[:0]
	for _, o := range *n.lineage {
		t.origins = binary.BigEndian.AppendUint32(t.origins, uint32(o.code()))
	}
	t.row.Time, t.row.Values = int64(n.from), append(t.row.Values[:0], event.Bytes(t.origins))
	return &t.row
}

// Loan implements loan.Tape.
func (t *logTape) Loan() *loan.Record {
	if t.lent == nil {
		t.lent = new(logLoan)
	}
	return &t.lent.Record
}

var errLent = errors.New("a lent match does not fit its rows")

// redeem returns a lent match, traced, on a partition of its own. body is what follows the result's key.
func redeem(plan *rule.Plan, claim loan.Claim, body []event.Value) (*partition, history, error) {
	opener, length, thread := body[0].Int(), body[1].Int(), uint64(body[2].Int())
	rows, err := claim[0].Rows(plan.Sent)
	if err != nil {
		return nil, history{}, err
	} else if length < 1 || length > int64(len(rows)) {
		return nil, history{}, errLent
	}
	p := &partition{ring: make([]cell, ringSize(len(rows))), end: len(rows)}
	for i := range rows {
		p.ring[i].Row = rows[i]
	}
	var t tracer
	traced := length // the rows from here on have their roles
	for _, part := range slices.Backward(claim[1:]) {
		notes, err := part.Rows(1)
		if err != nil {
			return nil, history{}, err
		}
		t.spans = slices.Grow(t.spans, len(notes))
		for _, n := range slices.Backward(notes) {
			for origins := n.Values[0].Text(); traced > max(n.Time-opener, int64(part.Label), 0); traced-- {
				if thread >= uint64(len(origins)/originBytes) {
					return nil, history{}, errLent
				}
				o := originOf(int64(pack.Uint32(origins[thread*originBytes:])))
				t.prepend(place(traced-1), o.role)
				thread = uint64(o.thread)
			}
		}
	}
	names := len(plan.Form.Variables())
	if traced > 0 || slices.ContainsFunc(t.spans, func(s span) bool { return int(s.label) >= names }) {
		return nil, history{}, errLent
	}
	return p, t.history(0, place(length)), nil
}
