package sequence

import (
	"math/bits"
	"unsafe"

	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
)

// run is one way through the steps. It stands at the step that last took a row.
type run struct {
	partition *partition
	window    *window // nil if the run is shared
	history   *node
	sibling   link[run] // in its window

	// It waits in the index of each name that it wants. Most want one.
	wait  wait[run]
	extra *extraWait

	filled uint64 // the names of its ALL step that have their row
	passed uint64 // the names whose conditions the row on offer meets
	joined uint64 // the Seq of the last row that satisfied its join step
	bytes  int64
	count  int32 // rows taken by its step
	step   int8
	origin int8 // of a shared run: its EACH step
	fresh  bool // it took the partition's latest row
	listed bool // in its partition's adjacent
	ended  bool
}

type extraWait struct {
	wait[run]
	next *extraWait
}

const (
	runBytes  = int64(unsafe.Sizeof(run{}))
	nodeBytes = int64(unsafe.Sizeof(node{}))
)

func (m *Matcher) newRun(p *partition, w *window) *run {
	var r *run
	if n := len(m.spare); n > 0 {
		r, m.spare = m.spare[n-1], m.spare[:n-1]
		r.ended = false
	} else {
		r = new(run)
	}
	if r.partition, r.window = p, w; w != nil {
		w.runs.add(&r.sibling, r)
	}
	m.charge(r, runBytes)
	return r
}

func (m *Matcher) charge(r *run, bytes int64) {
	r.bytes += bytes
	r.partition.bytes += bytes
	m.bytes += bytes
}

// maxSpare bounds the runs that are kept for reuse.
const maxSpare = 4096

// end removes a run. Its window may be left with none, which tidy sees to.
func (m *Matcher) end(r *run) {
	r.leave()
	m.charge(r, -r.bytes)
	if w := r.window; w != nil {
		if w.runs.remove(&r.sibling); w.runs.head == nil {
			m.emptied = append(m.emptied, w)
		}
	}
	r.window, r.history, r.filled, r.joined, r.count, r.step, r.ended = nil, nil, 0, 0, 0, 0, true
	if !r.listed && len(m.spare) < maxSpare {
		m.spare = append(m.spare, r)
	}
}

func (r *run) leave() {
	r.wait.leave()
	for w := r.extra; w != nil; w = w.next {
		w.leave()
	}
}

// offer applies the rules of SEQUENCE to a run whose passed is known.
func (m *Matcher) offer(r *run) {
	passed, at := r.passed, &m.steps[r.step]
	r.passed = 0
	if passed&at.join != 0 {
		m.join(r)
		return
	}
	if int(r.count) >= at.Min {
		for _, next := range at.next {
			names := passed & m.steps[next].Set
			if names == 0 {
				continue
			}
			if m.steps[next].Kind != rule.Each {
				m.take(r, next, bits.TrailingZeros64(names))
				return
			}
			fork := m.newRun(r.partition, r.window)
			fork.history = r.history
			m.take(fork, next, m.steps[next].Label)
		}
		if passed&at.nots != 0 {
			m.end(r)
			return
		}
	}
	if names := passed & at.Set; names != 0 {
		m.take(r, int(r.step), bits.TrailingZeros64(names))
	}
}

// take gives the row on offer to a step of a run.
func (m *Matcher) take(r *run, step, label int) {
	m.moveTo(r, step, r.history.push(m.keep(r), label))
}

// keep returns the clone of the row on offer. As an estimate, the first run that takes it pays for it.
func (m *Matcher) keep(r *run) *expr.Row {
	if m.kept == nil {
		m.kept = m.env.Row.Clone()
		m.charge(r, m.kept.Size())
	}
	return m.kept
}

func (m *Matcher) moveTo(r *run, step int, history *node) {
	if int(r.step) != step {
		r.step, r.count, r.filled = int8(step), 0, 0
	}
	if m.steps[step].Kind == rule.All {
		r.filled |= 1 << history.label
	}
	r.history, r.fresh = history, true
	r.count++
	m.charge(r, nodeBytes)
	m.settle(r)
}

// settle makes a run wait for what it wants, or ends it if that is nothing.
func (m *Matcher) settle(r *run) {
	if r.window == nil && int(r.step) == m.steps[r.origin].sharing.last {
		m.arrive(r)
		return
	}
	takes, ends := m.wants(r)
	if complete := m.isComplete(r); takes == 0 && (ends == 0 || !complete) {
		if complete {
			m.found(r)
		}
		m.end(r)
		return
	}
	if takes&m.adjacent != 0 && !r.listed {
		r.listed = true
		r.partition.adjacent = append(r.partition.adjacent, r)
	}
	r.leave()
	m.env.History = r.history
	place, extra := &r.wait, &r.extra
	for names := takes | ends; ; {
		label := bits.TrailingZeros64(names)
		r.partition.waits[label].enter(place, r, &m.form.Names[label].Test, m.env)
		if names &= names - 1; names == 0 {
			return
		}
		if *extra == nil {
			*extra = new(extraWait)
		}
		place, extra = &(*extra).wait, &(*extra).next
	}
}

// passes reports whether the row on offer, which has a name's bit, meets the rest of its condition.
func (m *Matcher) passes(label int, history *node) bool {
	residual := m.form.Names[label].Residual
	m.env.History = history
	return residual == nil || residual(m.env)
}
