package recognize

import (
	"errors"
	"math"
	"slices"

	"github.com/cep/cep/lib/event"
	saved "github.com/cep/cep/lib/internal/engine/state"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/pack"
)

// loader reads what Save wrote. It checks all that the matcher later relies on
// to index a list or to end a loop, so the state may be wrong but is never unsafe.
type loader struct {
	*pack.Cursor
	m *matcher
	p *partition

	unplaced int // open windows that are stepped, and have neither a run nor a waiting match yet
	lineages []loadedLineage
	spans    []history // each up to the first row of its last span
	runs     []loadedRun
	origins  lineage
	threads  []int32
}

type loadedLineage struct {
	*lineage
	needs int // how many threads the state before must have
}

type loadedRun struct {
	*run
	repeats  bool  // the last note of its log can stand for more than one row
	end      place // of the rows that it saw itself
	youngest place // no window below it may open later, for its root's memories start there
}

// read fills the empty partition p. If the windows are to join those of a host, their rows get the host's places.
func (l *loader) read(m *matcher, c *pack.Cursor, p, host *partition) {
	l.Cursor, l.m, l.p, l.unplaced = c, m, p, 0
	items := l.Array()
	p.scouting, p.blind, p.pending = items == scoutedItems, l.Int(), l.Int() != 0
	l.require(items == sharedItems || p.scouting && m.scouts, "its windows are not laid out as a MATCH_RECOGNIZE saves them")
	if l.readRows(host); l.Err == nil && !p.scouting {
		l.readLineages()
		l.readSpans()
		runs := l.Array()
		for l.runs = slices.Grow(l.runs, min(runs, l.unplaced)); runs > 0 && l.Err == nil; runs-- {
			l.readRun()
		}
		l.require(!slices.ContainsFunc(l.runs, func(r loadedRun) bool { return r.idle() }), "a run has no window")
		l.readPinned()
		l.readWaiting()
		l.require(l.unplaced == 0, "a window has no run")
		l.lineages, l.spans, l.runs = emptied(l.lineages), emptied(l.spans), emptied(l.runs)
	}
	if l.Err == nil {
		m.lookAhead(p)
	}
	l.Cursor, l.p = nil, nil
}

// require fails the cursor unless the condition holds, and reports whether all is well so far.
func (l *loader) require(holds bool, problem string) bool {
	if !holds && l.Err == nil {
		l.Fail(errors.New(problem))
	}
	return l.Err == nil
}

// groups reads the head of an array whose items come in groups of a size, and returns how many groups it has.
func (l *loader) groups(size int) int {
	n := l.Array()
	l.require(n%size == 0, "a list ends in the middle of an entry")
	return n / size
}

// within reads a number from low to high, both included. After an error it returns low.
func (l *loader) within(low, high int) int {
	if n := l.Int(); l.require(int64(low) <= n && n <= int64(high), "a number is out of range") {
		return int(n)
	}
	return low
}

func (l *loader) place(low, high place) place {
	return l.p.first + l.within(low-l.p.first, high-l.p.first)
}

func (l *loader) role(code int) role {
	r := roleOf(int64(code))
	l.require(int(r.label) < len(l.m.form.Names), "a row is taken by a variable that the rule lacks")
	return r
}

func (l *loader) readRows(host *partition) {
	p, rows, width := l.p, l.groups(2), l.m.plan.Sent
	if !l.require(rows > 0 && rows <= len(l.Rest)/(width+4) && (!p.scouting || rows <= maxScouted), "its number of rows is wrong") {
		return
	}
	if host != nil {
		p.startAt(host.end - rows)
	}
	p.reserve(rows, width)
	end := p.end + rows
	if !p.scouting {
		p.stepped = max(p.first, end-l.m.form.Reads.Next)
	}
	for before := (event.Point{}); p.end < end && l.Err == nil; p.end++ {
		c := p.at(p.end)
		had := expr.Size(c.Values)
		saved.ReadRow(l.Cursor, &c.Row, before)
		p.bytes, before = p.bytes+expr.Size(c.Values)-had, c.Point()

		marks := l.within(0, (end-p.end)<<markBits-1)
		c.open, c.announced = marks&markOpen != 0, marks&markAnnounced != 0
		c.prospect = prospect{marks&markLanding != 0, marks&markForeign != 0, marks&markRuledOut != 0, int32(marks >> markBits)}
		if c.open && p.end < p.stepped {
			l.unplaced++
		}
		if host != nil && p.end >= host.first {
			l.require(host.at(p.end).Point() == before, "its rows are not those that the key has here")
			l.require(!c.open || !host.at(p.end).open, "it has a window that is here already")
		}
	}
	l.require(p.at(p.first).open, "its first row opens no window")
}

func (l *loader) readLineages() {
	for n := l.Array(); n > 0 && l.Err == nil; n-- {
		needs := 0
		l.origins = l.origins[:0]
		for n := l.Array(); n > 0 && l.Err == nil; n-- {
			code := l.within(0, math.MaxInt32)
			l.origins, needs = append(l.origins, origin{int32(code >> roleBits), l.role(code)}), max(needs, code>>roleBits+1)
		}
		if l.require(needs > 0, "a run has no thread") {
			l.lineages = append(l.lineages, loadedLineage{l.m.automaton.lineage(l.origins), needs})
		}
	}
}

func (l *loader) readSpans() {
	for n := l.groups(3); n > 0 && l.Err == nil; n-- {
		h := history{start: l.p.first, end: l.p.first}
		before := l.within(0, len(l.spans))
		if before > 0 {
			h = l.spans[before-1]
		}
		if h.end = l.place(h.end, l.p.stepped-1); before == 0 {
			h.start = h.end
		}
		r := l.role(l.within(0, 1<<roleBits-1))
		if l.require(h.last == nil || h.last.role != r, "a span goes on as the one before it") {
			l.spans = append(l.spans, h.with(r))
		}
	}
}

// history reads the number of a span, and returns the history that ends with it at the last stepped row.
func (l *loader) history() (h history) {
	if number := l.within(1, len(l.spans)); l.Err == nil {
		h = l.spans[number-1]
	}
	h.end = l.p.stepped
	return h
}

func (l *loader) readRun() {
	p, items := l.p, l.Array()
	r := loadedRun{run: l.m.spareRuns.get(), end: p.stepped, youngest: p.stepped}
	r.start, r.active = l.place(p.first, p.stepped-1), l.within(0, 1) == 1
	r.best.end, r.best.thread = l.place(p.first-1, p.stepped), int32(l.within(0, math.MaxInt32))
	r.best.found = r.best.end >= p.first
	l.readLog(&r)
	l.require(len(r.log) > 0, "a run has no log")
	parent := l.within(0, len(l.runs))
	if !l.require(parent == 0 && items == rootItems || parent > 0 && items == childItems, "a run is not laid out as it is saved") {
		return
	} else if parent == 0 {
		l.readRoot(&r)
	} else {
		l.readChild(&r, l.runs[parent-1])
	}
	l.require(r.log[len(r.log)-1].from < r.end && r.reaches(r.end), "a run's log does not fit its rows")
	l.require(!r.best.found || r.best.end == r.start || r.start < r.best.end && r.best.end <= r.end && int(r.best.thread) < r.threadsAt(r.best.end),
		"a run's match does not fit its log")
	if r.active && l.require(r.start <= r.youngest, "a run remembers rows from before its window") && l.claim(r.start) {
		p.at(r.start).run = r.run
	}
	p.bytes += runBytes
	l.runs = append(l.runs, r)
}

func (l *loader) readLog(r *loadedRun) {
	notes := l.groups(2)
	for r.log = slices.Grow(r.log, min(notes, l.p.stepped-r.start)); notes > 0 && l.Err == nil; notes-- {
		from, number := l.place(r.start, l.p.stepped-1), l.within(1, len(l.lineages))
		if l.Err != nil {
			break
		}
		loaded := l.lineages[number-1]
		fits := from == r.start
		if len(r.log) > 0 {
			before := r.log[len(r.log)-1]
			fits = loaded.needs <= len(*before.lineage) && (from == before.from+1 || from > before.from && r.repeats)
		}
		l.require(fits, "a run's notes do not follow from each other")
		r.log, r.repeats = append(r.log, note{from, loaded.lineage}), loaded.needs <= len(*loaded.lineage)
		l.p.bytes += r.log[len(r.log)-1].bytes()
	}
}

// reaches reports whether the log can stand for all rows from the run's start up to end.
func (r *loadedRun) reaches(end place) bool {
	return len(r.log) > 0 && (r.repeats || end <= r.log[len(r.log)-1].from+1)
}

// threadsAt returns how many threads a run had once it had taken the rows before end, which is after its start.
func (r *run) threadsAt(end place) int {
	return len(*r.log[noteOf(r.log, end-1)].lineage)
}

func (l *loader) readRoot(r *loadedRun) {
	a := l.m.automaton
	l.threads = l.threads[:0]
	for n := l.Array(); n > 0 && l.Err == nil; n-- {
		at := l.within(0, len(a.code)-1)
		op := a.code[at].op
		l.require(op == opTake || op == opEnd || op == opAccept && n == 1, "a thread stands where none can wait")
		l.threads = append(l.threads, int32(at))
	}
	memories := l.Array()
	if !l.require(len(l.threads) == r.threadsAt(r.end) && memories == int(bit(l.m.byHistory != 0, int64(len(l.threads)))), "a run's threads do not fit its log") {
		return
	}
	for range memories {
		r.memories = append(r.memories, l.history())
		r.youngest = r.memories[0].start
		l.require(r.memories[len(r.memories)-1].start == r.youngest, "a run's threads start at different rows")
	}
	r.state, l.p.runs = a.state(l.threads), append(l.p.runs, r.run)
}

func (l *loader) readChild(r *loadedRun, parent loadedRun) {
	r.end, r.youngest = l.place(max(r.start, parent.start)+1, parent.end), parent.youngest
	if l.require(r.threadsAt(r.end) == parent.threadsAt(r.end), "a run does not fit the one that it joined") {
		r.attach(parent.run, r.end)
	}
}

// claim checks that the window at a place is open, and that nothing else stands for it.
func (l *loader) claim(start place) bool {
	l.unplaced--
	c := l.p.at(start)
	return l.require(c.open && c.run == nil, "a run or a match has no window of its own")
}

// readPinned replaces the runs in l.runs with those that only waiting matches refer to.
func (l *loader) readPinned() {
	p := l.p
	l.runs = emptied(l.runs)
	for n := l.groups(3); n > 0 && l.Err == nil; n-- {
		r := loadedRun{run: l.m.spareRuns.get()}
		r.start, r.joined, r.active, r.released = l.place(p.first, p.stepped-1), l.place(p.first, p.stepped), false, true
		l.readLog(&r)
		l.runs, p.bytes = append(l.runs, r), p.bytes+runBytes
	}
}

func (l *loader) readWaiting() {
	p := l.p
	for n := l.Array(); n > 0 && l.Err == nil; n-- {
		runs := l.Array() - 2
		best := finish{l.place(max(p.first, p.end-l.m.form.Measures.Next+1), p.stepped), int32(l.within(0, math.MaxInt32)), true}
		if w := (waiter{l.readPath(runs, best), best}); l.Err == nil && l.claim(w.start()) {
			p.at(w.start()).run = claimed
			p.wait(w)
		}
	}
	l.require(!slices.ContainsFunc(l.runs, func(r loadedRun) bool { return r.pins == 0 }), "a pinned run has no match")
	for _, w := range p.waiting {
		p.at(w.start()).run = nil
	}
}

// readPath reads the numbers of so many pinned runs, and checks that the match can be traced through their logs.
func (l *loader) readPath(runs int, best finish) (path []*run) {
	const problem = "a waiting match does not fit its runs"
	var top loadedRun
	var entered place // the first row that top saw for the match
	for l.require(runs > 0, problem); len(path) < runs; path = append(path, top.run) {
		number := l.within(1, len(l.runs))
		if l.Err != nil {
			return nil
		}
		below := top
		if top = l.runs[number-1]; len(path) == 0 {
			entered = top.start
			continue
		}
		at := below.joined
		l.require(entered < at && top.start < at && below.reaches(at) && top.reaches(at) && below.threadsAt(at) == top.threadsAt(at), problem)
		entered = at
	}
	if empty := runs == 1 && best.end == entered; !empty && l.Err == nil {
		l.require(entered <= best.end && top.reaches(best.end) && int(best.thread) < top.threadsAt(best.end), problem)
	}
	return path
}

// claimed marks the window of a waiting match for a moment, so that no second match can claim it.
var claimed = new(run)
