package recognize

import (
	"math/bits"
	"sort"
	"unsafe"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/loan"
	"github.com/cep/cep/lib/internal/lang/expr"
)

// place numbers a partition's rows. It means nothing to another matcher.
type place = int

// cell holds a row, and the window that it opened.
type cell struct {
	expr.Row
	run       *run // from when the row is stepped until the window is settled
	open      bool // the window can still emit
	announced bool // the selector knows that it is open
	prospect
}

// partition holds the rows from its oldest open window on. It exists only while it has one.
type partition struct {
	ring []cell // its length is a power of two

	// first <= unexpired, stepped <= end. A row is stepped, that is given to
	// the runs, when the rows that NEXT in a condition can see have come.
	first, unexpired, stepped, end place

	foresight
	scouting bool  // no row is stepped, and no window has a run
	lead     scout // the window at the frontier, while scouting

	runs    []*run // those that have not joined another, oldest first
	waiting []waiter
	lent    loan.Record
	bytes   int64

	summaries  expr.Summaries
	memoBytes  int64 // what aggregates keep in the spans of the runs' memories
	cacheBytes int64 // the share of those two in bytes
}

const smallestRing = 4

// firstPlace leaves room for older rows, which Load may put before a partition's own.
const firstPlace = 1 << 30

func (p *partition) at(i place) *cell { return &p.ring[i&(len(p.ring)-1)] }

// Row implements expr.Tape.
func (p *partition) Row(i place) *expr.Row { return &p.at(i).Row }

// First implements expr.Tape.
func (p *partition) First() place { return p.first }

// Summaries implements expr.Tape.
func (p *partition) Summaries() *expr.Summaries { return &p.summaries }

// find returns the place of the first row that is not before seq.
func (p *partition) find(seq uint64) place {
	return p.first + sort.Search(p.end-p.first, func(i int) bool { return p.at(p.first+i).Seq >= seq })
}

// add keeps a copy of row.
func (p *partition) add(row *expr.Row, opens, foreign bool) {
	if p.end-p.first == len(p.ring) {
		p.reserve(len(p.ring)+1, len(row.Values))
	}
	c := p.at(p.end)
	p.end++
	c.Seq, c.Time, c.Satisfies, c.open, c.announced = row.Seq, row.Time, row.Satisfies, opens, false
	c.landing, c.foreign, c.ruledOut, c.skips, p.pending = p.pending, foreign, false, 0, false
	p.bytes += expr.KeepAll(c.Values, row.Values)
}

// startAt gives the next row of an empty partition that place.
func (p *partition) startAt(i place) {
	p.first, p.unexpired, p.stepped, p.end, p.frontier = i, i, i, i, i
}

// reserve makes room for so many rows in all.
func (p *partition) reserve(rows, width int) {
	if rows > len(p.ring) {
		p.resize(ringSize(rows), width)
	}
}

func ringSize(rows int) int { return max(1<<bits.Len(uint(rows-1)), smallestRing) }

// forgetSummaries empties the aggregates' cache, and takes it off the partition's bytes.
func (p *partition) forgetSummaries() {
	p.summaries, p.memoBytes = expr.Summaries{}, 0
	p.countCaches()
}

// trim lets go of the rows before the oldest open window.
func (p *partition) trim() {
	first := p.first
	if p.scouting { // the last window stays even if it is ruled out, for foresight would be lost with the partition
		first = max(first, min(p.frontier, p.end-1))
	}
	for first < p.end && !p.at(first).open {
		first++
	}
	p.first, p.unexpired, p.stepped = first, max(p.unexpired, first), max(p.stepped, first)
}

// shrink keeps the ring small, and so in the processor's cache.
func (p *partition) shrink() {
	if size := len(p.ring); size > maxScouted && p.end-p.first <= size/8 {
		p.resize(max(size/4, maxScouted), len(p.ring[0].Values))
		p.forgetSummaries() // they let go of old rows only when they are asked about a long stretch
	}
}

func (p *partition) resize(size, width int) {
	ring, values := make([]cell, size), make([]event.Value, size*width)
	for i := p.first; i < p.end; i++ {
		ring[i&(size-1)] = *p.at(i)
		copy(values[i&(size-1)*width:], p.at(i).Values)
	}
	for i := range ring {
		ring[i].Values = values[i*width:][:width:width]
	}
	p.bytes += ringBytes(ring) - ringBytes(p.ring)
	p.ring = ring
}

// ringBytes counts unused cells too: they keep their last text, in case the next row has the same.
func ringBytes(ring []cell) int64 {
	size := int64(len(ring)) * int64(unsafe.Sizeof(cell{}))
	for i := range ring {
		size += expr.Size(ring[i].Values)
	}
	return size
}
