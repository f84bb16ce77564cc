package sequence

import (
	"iter"
	"math/bits"
	"unsafe"

	"github.com/cep/cep/lib/internal/queue"
)

// partition exists while it has a window.
type partition struct {
	id       uint32
	rows     int64 // offered so far
	bytes    int64 // of its runs
	windows  list[window]
	waits    []index[run] // by name
	until    index[window]
	adjacent []*run               // they took the latest row, and want the very next
	shares   []queue.Queue[share] // by step
}

// window exists while it has a run.
type window struct {
	partition   *partition
	opener      *node
	start       int64 // the partition's rows before the opener
	runs        list[run]
	inMatcher   link[window]
	inPartition link[window]
	until       wait[window]
}

const windowBytes = int64(unsafe.Sizeof(window{}))

func (m *Matcher) partitionBytes() int64 {
	return int64(unsafe.Sizeof(partition{}) + unsafe.Sizeof(index[run]{})*uintptr(len(m.form.Names)))
}

func (m *Matcher) newPartition(id uint32) *partition {
	p := m.sparePartition
	if m.sparePartition = nil; p == nil {
		p = &partition{waits: make([]index[run], len(m.form.Names))}
		if len(m.shared) > 0 {
			p.shares = make([]queue.Queue[share], len(m.steps))
		}
	}
	p.id, m.partitions[id] = id, p
	m.bytes += m.partitionBytes()
	return p
}

// open starts a window, if the row on offer meets the whole condition of the first step.
func (m *Matcher) open(p *partition) {
	for names := m.env.Row.Satisfies & m.steps[0].Set; names != 0; names &= names - 1 {
		label := bits.TrailingZeros64(names)
		if !m.passes(label, nil) {
			continue
		}
		w := &window{partition: p, start: p.rows - 1}
		m.windows.add(&w.inMatcher, w)
		p.windows.add(&w.inPartition, w)
		m.bytes += windowBytes
		r := m.newRun(p, w)
		w.opener = r.history.push(m.keep(r), label)
		if until := m.form.Until; until != nil {
			m.env.History = w.opener
			p.until.enter(&w.until, w, until, m.env)
		}
		m.moveTo(r, 0, w.opener)
		return
	}
}

func (m *Matcher) testUntil(p *partition) {
	if m.form.Until == nil {
		return
	}
	k, rest := p.until.candidates(m.form.Until, m.env)
	for ; k != nil; k = k.next {
		if m.env.History = k.member.opener; rest == nil || rest(m.env) {
			m.closing = append(m.closing, k.member)
		}
	}
}

// closeByEvent closes the windows whose last row is the one on offer.
func (m *Matcher) closeByEvent(p *partition) {
	for _, w := range m.closing {
		m.close(w)
	}
	clear(m.closing)
	m.closing = m.closing[:0]
	if events := m.form.Events; events > 0 {
		if w := p.windows.first(); w != nil && p.rows-w.start >= events {
			m.close(w)
		}
	}
}

// close ends a window's runs. The complete ones are matches.
func (m *Matcher) close(w *window) {
	for r := w.runs.first(); r != nil; r = w.runs.first() {
		if m.isComplete(r) {
			m.found(r)
		}
		m.end(r)
	}
}

// tidy removes the windows that have no run left, and their partition if it has no other.
func (m *Matcher) tidy(p *partition) {
	for _, w := range m.emptied {
		w.until.leave()
		m.windows.remove(&w.inMatcher)
		p.windows.remove(&w.inPartition)
		m.bytes -= windowBytes
	}
	if len(m.emptied) > 0 {
		clear(m.emptied)
		m.emptied = m.emptied[:0]
		m.prune(p)
	}
	if p.windows.head == nil {
		delete(m.partitions, p.id)
		m.bytes -= m.partitionBytes()
		p.adjacent, m.sparePartition = p.adjacent[:0], p
	}
}

// Drop implements match.Matcher.
func (m *Matcher) Drop(id uint32, opener uint64) {
	p := m.partitions[id]
	if p == nil {
		return
	}
	// Schedulers move the oldest windows or the newest, so search from both ends.
	for old, young := p.windows.head, p.windows.tail; old != nil; old, young = old.next, young.previous {
		w := old.member
		if young.member.opener.row.Seq == opener {
			w = young.member
		}
		if w.opener.row.Seq > opener || young.member.opener.row.Seq < opener {
			return
		}
		if w.opener.row.Seq == opener {
			for r := w.runs.first(); r != nil; r = w.runs.first() {
				m.end(r)
			}
			m.tidy(p)
			return
		}
	}
}

// Openers implements match.Matcher.
func (m *Matcher) Openers(id uint32) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if p := m.partitions[id]; p != nil {
			for k := p.windows.head; k != nil && yield(k.member.opener.row.Seq); k = k.next {
			}
		}
	}
}
