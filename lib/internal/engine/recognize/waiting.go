package recognize

import (
	"slices"
	"unsafe"

	"github.com/cep/cep/lib/internal/engine/match"
)

// waiter is a match whose measures need rows that have not come. It is not yet
// traced, since many long ones may wait at once. Instead it pins the runs whose logs have its roles.
type waiter struct {
	path []*run // as the tracer located it
	best finish
}

func (w waiter) start() place { return w.path[0].start }

func (w waiter) bytes() int64 {
	return int64(unsafe.Sizeof(w)) + int64(len(w.path))*int64(unsafe.Sizeof(w.path[0]))
}

// measurable reports whether the rows that NEXT in a measure can see have come.
func (m *matcher) measurable(p *partition, best finish) bool {
	return best.end+m.form.Measures.Next <= p.end || m.at == match.AtEnd
}

func (p *partition) wait(w waiter) {
	for _, r := range w.path {
		r.pins++
	}
	p.waiting, p.bytes = append(p.waiting, w), p.bytes+w.bytes()
}

// reportWaiting reports the matches that have become measurable.
func (m *matcher) reportWaiting(p *partition) {
	m.dismiss(p, func(w waiter) bool {
		if !m.measurable(p, w.best) {
			return false
		}
		m.tracer.path = append(m.tracer.path[:0], w.path...)
		m.reportLocated(p, w.best)
		return true
	})
}

// dismiss ends the wait of the matches for which done is true.
func (m *matcher) dismiss(p *partition, done func(waiter) bool) {
	p.waiting = slices.DeleteFunc(p.waiting, func(w waiter) bool {
		if !done(w) {
			return false
		}
		for _, r := range w.path {
			if r.pins--; r.released {
				m.release(p, r)
			}
		}
		p.bytes -= w.bytes()
		return true
	})
}
