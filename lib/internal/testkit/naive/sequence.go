package naive

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cep/cep/lib/event"
)

type step struct {
	keyword     string // ADJACENT, EACH, NOT, ALL or nothing
	names       []string
	least, most int // for ALL, both are the number of names
}

type sequence struct {
	clauses
	steps    []step
	until    term
	events   int // WITHIN n EVENTS, or 0
	having   term
	skipPast bool
	suppress time.Duration
}

func (q *sequence) String() string {
	var steps []string
	for _, s := range q.steps {
		if s.keyword == "ALL" {
			steps = append(steps, "ALL ("+strings.Join(s.names, ", ")+")")
		} else {
			steps = append(steps, strings.TrimSpace(s.keyword+" "+s.names[0]+spellQuantifier(s.least, s.most)))
		}
	}
	text := q.spellHead() + line("PARTITION BY", q.keys...) + "SEQUENCE (" + strings.Join(steps, ", ") + ")\n" +
		q.spellDefines() + line("UNTIL", q.until.text) + spellDuration("WITHIN", q.within)
	if q.events > 0 {
		text += fmt.Sprintf("WITHIN %d EVENTS\n", q.events)
	}
	text += line("HAVING", q.having.text) + q.spellMeasures() + spellDuration("SUPPRESS", q.suppress)
	if q.skipPast {
		text += "AFTER MATCH SKIP PAST LAST ROW\n"
	}
	return text
}

// run stands at the step that last took an event.
type run struct {
	step  int
	count int // events that the step has taken
	taken []take
}

// window is the search from one opener.
type window struct {
	*sequence
	rows []*event.Event
	out  *outcome
}

// maxRuns keeps a case quick: each EACH multiplies them.
const maxRuns = 400

func (q *sequence) run(in *input) (all outcome) {
	for _, rows := range q.partitions(in) {
		if slices.Contains(q.key(rows[0]), null) {
			continue
		}
		var out outcome
		for opener := range rows {
			window{q, rows, &out}.search(in, opener)
		}
		slices.SortFunc(out.decisions, decision.compare)
		for i := 1; i < len(out.decisions); i++ {
			// Two runs can take the same events for different steps, and nothing orders those.
			a, b := out.decisions[i-1], out.decisions[i]
			out.unusable = out.unusable || a.compare(b) == 0 && !slices.Equal(a.Values, b.Values)
		}
		all.decisions = append(all.decisions, q.thin(in, out.decisions)...)
		all.undecided += out.undecided
		all.unusable = all.unusable || out.unusable
	}
	return all
}

func (q *sequence) thin(in *input, decisions []decision) (kept []decision) {
	for _, next := range decisions {
		if !slices.ContainsFunc(kept, func(earlier decision) bool {
			return q.skipPast && next.positions[0] <= slices.Max(earlier.positions) ||
				in.timeOf(next.at)-in.timeOf(earlier.at) < int64(q.suppress)
		}) {
			kept = append(kept, next)
		}
	}
	return kept
}

func (w window) search(in *input, opener int) {
	first, opens := w.offerTo(run{}, 0, opener)
	if !opens {
		return
	}
	runs, deadline := []run{first}, w.rows[opener].Time+int64(w.within)
	for row := opener; row < len(w.rows) && (w.events > 0 || w.rows[row].Time < deadline); row++ {
		closes := row-opener+1 == w.events
		if row > opener {
			var next []run
			for _, r := range runs {
				next = append(next, w.offer(r, row)...)
			}
			runs = next
			closes = closes || w.until.value != nil && w.until.holds(over(w.rows, with(first.taken, take{row: row})))
		}
		runs = slices.DeleteFunc(runs, func(r run) bool {
			decided := w.complete(r) && (closes || !w.waitsOnNot(r) && !w.canGrow(r, row))
			if decided {
				w.report(r, w.rows[row].Point())
			}
			return decided
		})
		if w.out.unusable = w.out.unusable || len(runs) > maxRuns; closes || w.out.unusable {
			return
		}
	}
	at := atEnd
	if w.events == 0 {
		at = in.expiry(deadline)
	}
	for _, r := range runs {
		switch {
		case !w.complete(r):
		case at == atEnd && !in.complete && w.waitsOnNot(r):
			w.out.undecided++
		default:
			w.report(r, at)
		}
	}
}

// offer returns what becomes of a run: nothing, itself, or itself and copies.
func (w window) offer(r run, row int) (runs []run) {
	own := w.steps[r.step]
	if r.count >= own.least {
		for _, next := range slices.Backward(w.following(r.step)) {
			if moved, took := w.offerTo(r, next, row); took {
				if runs = append(runs, moved); w.steps[next].keyword != "EACH" {
					return runs
				}
			}
		}
		for next := r.step + 1; next < len(w.steps) && w.steps[next].keyword == "NOT"; next++ {
			if _, satisfied := w.offerTo(r, next, row); satisfied {
				return runs
			}
		}
	}
	if r.count < own.most {
		if moved, took := w.offerTo(r, r.step, row); took {
			return append(runs, moved)
		}
	}
	return append(runs, r)
}

// following returns the steps that can come next, the nearest first.
func (w window) following(from int) (steps []int) {
	for next := from + 1; next < len(w.steps); next++ {
		if w.steps[next].keyword != "NOT" {
			if steps = append(steps, next); w.steps[next].least > 0 {
				break
			}
		}
	}
	return steps
}

func (w window) offerTo(r run, to, row int) (moved run, took bool) {
	s := w.steps[to]
	if !w.inReach(r, to, row) {
		return r, false
	}
	for _, name := range s.names {
		if s.keyword == "ALL" && slices.ContainsFunc(r.taken, func(t take) bool { return t.name == name }) {
			continue
		}
		if taken := with(r.taken, take{row: row, name: name}); w.defines[name].holds(over(w.rows, taken)) {
			if to != r.step {
				r.count = 0
			}
			return run{to, r.count + 1, taken}, true
		}
	}
	return r, false
}

func (w window) inReach(r run, to, row int) bool {
	return w.steps[to].keyword != "ADJACENT" || r.taken[len(r.taken)-1].row == row-1
}

func (w window) complete(r run) bool {
	return r.count >= w.steps[r.step].least &&
		!slices.ContainsFunc(w.steps[r.step+1:], func(s step) bool { return s.keyword != "NOT" && s.least > 0 })
}

// waitsOnNot is for a complete run.
func (w window) waitsOnNot(r run) bool {
	return slices.ContainsFunc(w.steps[r.step+1:], func(s step) bool { return s.keyword == "NOT" })
}

// canGrow reports whether an event after row could extend a run.
func (w window) canGrow(r run, row int) bool {
	steps := w.following(r.step)
	if r.count < w.steps[r.step].most {
		steps = append(steps, r.step)
	}
	return slices.ContainsFunc(steps, func(to int) bool { return w.inReach(r, to, row+1) })
}

func (w window) report(r run, at event.Point) {
	s := over(w.rows, r.taken)
	if !w.having.holds(s) {
		return
	}
	found := decision{at: at}
	for _, t := range r.taken {
		found.positions = append(found.positions, w.rows[t.row].Seq)
	}
	found.addFields(w.rows[0], w.keys...)
	found.addMeasures(w.measures, s)
	w.out.decisions = append(w.out.decisions, found)
}
