package recognize

import "unsafe"

// run starts as the search of one window. When it comes to the same state as
// an older run it joins that one, which searches for both from then on. So runs
// form trees, of which only the roots see rows. A run lasts as long as its own
// window, or any below it, is unsettled.
type run struct {
	start  place // of its window
	active bool  // that window is unsettled

	released bool  // only pins keep it
	pins     int32 // of waiting matches

	// These are zero except during a Save.
	chosen bool  // its own window is saved
	number int32 // among the saved runs, from 1

	state *state
	log   []note
	lent  *logLoan // or nil
	best  finish   // the latest match, which is preferred to all before it

	// memories has a history for each thread, if conditions read any. They are
	// those of the youngest window that has joined, whose rows stay longest.
	memories []history

	parent     *run
	joined     place // the first row that parent saw for it
	child      *run  // the oldest of a ring
	prev, next *run  // in that ring
}

// note says where the threads came from, at each row from its own up to that of the next note.
type note struct {
	from    place
	lineage *lineage
}

// noteOf returns the index of the note that stands for a row, or 0 if the row is before all.
func noteOf(log []note, row place) (n int) {
	for high := len(log); high-n > 1; {
		if middle := (n + high) / 2; log[middle].from <= row {
			n = middle
		} else {
			high = middle
		}
	}
	return n
}

// finish is a thread that matched, and the place after the last row that it took.
type finish struct {
	end    place
	thread int32
	found  bool
}

// improve takes note of a state that is reached with the rows before end.
func (f *finish) improve(s *state, end place) {
	if s.accepts {
		*f = finish{end, int32(len(s.threads) - 1), true}
	}
}

const runBytes = int64(unsafe.Sizeof(run{}))

// bytes counts the lineage as the note's own, since it may outlive the
// automaton's cache, and a span for every other thread, which a memory may have made here.
func (n note) bytes() int64 {
	return int64(unsafe.Sizeof(n)) + int64(len(*n.lineage))*int64(unsafe.Sizeof(origin{})+unsafe.Sizeof(span{})/2)
}

func (r *run) idle() bool { return !r.active && r.child == nil }

// enter puts r in a state, having taken the rows before end.
func (r *run) enter(s *state, end place) {
	r.state = s
	r.best.improve(s, end)
}

// advance takes the partition's next row.
func (r *run) advance(p *partition, s *step) {
	r.enter(s.to, p.stepped+1)
	if n := len(r.log); len(s.to.threads) == 0 || n > 0 && r.log[n-1].lineage == s.lineage {
		return
	}
	// While new windows keep joining, a run outlives the rows that it has seen.
	for len(r.log) > 1 && r.log[1].from <= p.first {
		p.bytes -= r.log[0].bytes()
		if r.log = r.log[1:]; r.lent != nil {
			r.lent.dropped++
		}
	}
	added := note{p.stepped, s.lineage}
	r.log = append(r.log, added)
	p.bytes += added.bytes()
}

// join puts r under parent, which sees the rows from next on.
func (r *run) join(parent *run, next place) {
	if len(r.memories) > 0 && r.memories[0].start > parent.memories[0].start {
		r.memories, parent.memories = parent.memories, r.memories
	}
	clear(r.memories)
	r.attach(parent, next)
}

// attach makes r the youngest child of parent.
func (r *run) attach(parent *run, next place) {
	r.parent, r.joined, r.state = parent, next, nil
	if oldest := parent.child; oldest == nil {
		parent.child, r.prev, r.next = r, r, r
	} else {
		r.prev, r.next = oldest.prev, oldest
		r.prev.next, r.next.prev = r, r
	}
}

// leave takes r from under its parent.
func (r *run) leave() {
	r.prev.next, r.next.prev = r.next, r.prev
	if r.next == r {
		r.parent.child = nil
	} else if r.parent.child == r {
		r.parent.child = r.next
	}
	r.prev, r.next = nil, nil // or a pooled run would keep its whole ring alive
}

// pool keeps things for reuse, up to a number that steady work does not pass.
type pool[T any] []*T

const poolSize = 256

func (p *pool[T]) get() *T {
	n := len(*p) - 1
	if n < 0 {
		return new(T)
	}
	item := (*p)[n]
	*p = (*p)[:n]
	return item
}

func (p *pool[T]) put(item *T) {
	if len(*p) < poolSize {
		*p = append(*p, item)
	}
}
