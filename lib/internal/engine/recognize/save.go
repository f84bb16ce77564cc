package recognize

import (
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	saved "github.com/cep/cep/lib/internal/engine/state"
	"github.com/cep/cep/lib/internal/pack"
)

// Saved windows are [blind, pending, rows, lineages, spans, runs, pinned, waiting]. A
// partition that scouts saves only the first three, since it finds the rest again
// without testing a condition. Places count from the first saved row, which
// opens the oldest saved window. A number refers to an earlier item, from 1; 0 is none.
//
//	rows      [row, marks, …]
//	lineages  [[thread<<roleBits | role, …], …]
//	spans     [number of the span before, from, role, …]
//	runs      [[start, active, end of best or -1, its thread, log, number of parent, joined], …]
//	          or, for a root, [start, active, end of best, its thread, log, 0, threads, memories]
//	log       [from, number of lineage, …]
//	memories  [number of last span, …]
//	pinned    [start, joined, log, …]
//	waiting   [[end, thread, number of pinned run, …], …]
const (
	scoutedItems = 3
	sharedItems  = 8
	childItems   = 7
	rootItems    = 8
)

// A row's marks are these bits, and above them the rows that the walk skips from there.
const (
	markOpen = 1 << iota
	markAnnounced
	markLanding
	markForeign
	markRuledOut
	markBits = iota
)

// saver has what Save collects. It is empty between calls.
type saver struct {
	first    place
	runs     []*run // each after its parent
	waiting  []waiter
	pinned   table[*run]
	lineages table[*lineage]
	spans    table[*span] // each after the one before it
}

// table numbers items from 1, in the order in which they are added.
type table[T comparable] struct {
	items   []T
	numbers map[T]int64
}

func (t *table[T]) add(item T) {
	if t.numbers == nil {
		t.numbers = map[T]int64{}
	}
	if t.numbers[item] == 0 {
		t.items = append(t.items, item)
		t.numbers[item] = int64(len(t.items))
	}
}

func (t *table[T]) reset() {
	if clear(t.numbers); len(t.items) > poolSize {
		t.numbers = nil // clearing a map costs as much as the most that it ever held
	}
	t.items = emptied(t.items)
}

// emptied returns a scratch list that keeps nothing alive, and is not large.
func emptied[T any](list []T) []T {
	if cap(list) > poolSize {
		return nil
	}
	clear(list)
	return list[:0]
}

// Save implements match.Matcher. It appends nothing if no window is chosen.
func (m *matcher) Save(b []byte, id uint32, chosen match.Choice) (_ []byte, windows, rows int) {
	m.catchUp(id)
	p, s := m.partition(id), &m.saver
	if p == nil {
		return b, 0, 0
	}
	for s.first = p.first; !p.at(s.first).open || !chosen.Has(p.at(s.first).Seq); {
		if s.first++; s.first == p.end {
			return b, 0, 0
		}
	}
	items, blind := sharedItems, p.blind
	if p.scouting {
		items = scoutedItems
	}
	if p.frontier < s.first { // where the walk lands depends on windows that stay behind
		blind = max(blind, m.reach(p.at(s.first).Time))
	}
	b = pack.AppendInt(pack.AppendInt(pack.AppendArray(b, items), blind), bit(p.pending, 1))
	if b, windows = s.appendRows(b, p, chosen); p.scouting {
		return b, windows, p.end - s.first
	}
	for _, w := range p.waiting {
		if chosen.Has(p.at(w.start()).Seq) {
			s.addWaiter(w)
		}
	}
	b = s.appendWaiting(s.appendRuns(s.appendTables(b)))
	rows = p.end - s.first
	s.reset()
	return b, windows, rows
}

func bit(set bool, value int64) int64 {
	if set {
		return value
	}
	return 0
}

// appendRows also collects the runs of the chosen windows.
func (s *saver) appendRows(b []byte, p *partition, chosen match.Choice) (_ []byte, windows int) {
	rows := p.end - s.first
	if rows > poolSize { // append grows a large list in small steps, and would copy these many times
		const usualBytes = 48 // of a row and its run
		b, s.runs = slices.Grow(b, rows*usualBytes), slices.Grow(s.runs, rows)
	}
	b = pack.AppendArray(b, 2*rows)
	var before event.Point
	for i := s.first; i < p.end; i++ {
		c := p.at(i)
		goes := c.open && chosen.Has(c.Seq)
		if goes {
			windows++
		}
		if goes && c.run != nil {
			c.run.chosen = true
			s.addRuns(c.run)
		}
		marks := bit(goes, markOpen) | bit(goes && c.announced, markAnnounced) | bit(c.landing || i == s.first, markLanding) |
			bit(c.foreign || c.open && !goes, markForeign) | bit(c.ruledOut, markRuledOut) | int64(c.skips)<<markBits
		b, before = pack.AppendInt(saved.AppendRow(b, &c.Row, before), marks), c.Point()
	}
	return b, windows
}

// addRuns collects a run and those above it, each once, with all that they refer to.
func (s *saver) addRuns(r *run) {
	had := len(s.runs)
	for ; r != nil && r.number == 0; r = r.parent {
		s.runs = append(s.runs, r)
	}
	slices.Reverse(s.runs[had:])
	for i, r := range s.runs[had:] {
		r.number = int32(had + i + 1)
		s.addLineages(r)
		if r.parent == nil {
			for _, h := range r.memories {
				s.addSpans(h)
			}
		}
	}
}

func (s *saver) addWaiter(w waiter) {
	s.waiting = append(s.waiting, w)
	for _, r := range w.path {
		if s.pinned.numbers[r] == 0 {
			s.pinned.add(r)
			s.addLineages(r)
		}
	}
}

func (s *saver) addLineages(r *run) {
	for _, n := range s.logOf(r) {
		s.lineages.add(n.lineage)
	}
}

// startOf returns the first saved row that a run's log has. A run that only serves those below it may have started earlier.
func (s *saver) startOf(r *run) place {
	if len(r.log) == 0 { // its match is empty
		return r.start
	}
	return max(r.log[0].from, s.first)
}

// logOf returns the notes of a run that concern saved rows.
func (s *saver) logOf(r *run) []note {
	return r.log[noteOf(r.log, s.first):]
}

func (s *saver) addSpans(h history) {
	var added []*span
	for at := h.last; at != nil && s.spans.numbers[at] == 0; at = at.before {
		added = append(added, at)
	}
	for _, at := range slices.Backward(added) {
		s.spans.add(at)
	}
}

func (s *saver) appendPlace(b []byte, i place) []byte {
	return pack.AppendInt(b, int64(max(i-s.first, 0)))
}

func (s *saver) appendTables(b []byte) []byte {
	b = pack.AppendArray(b, len(s.lineages.items))
	for _, l := range s.lineages.items {
		b = pack.AppendArray(b, len(*l))
		for _, o := range *l {
			b = pack.AppendInt(b, o.code())
		}
	}
	b = pack.AppendArray(b, 3*len(s.spans.items))
	for _, at := range s.spans.items {
		b = pack.AppendInt(s.appendPlace(pack.AppendInt(b, s.spans.numbers[at.before]), at.from), int64(at.role.code()))
	}
	return b
}

func (s *saver) appendRuns(b []byte) []byte {
	b = pack.AppendArray(b, len(s.runs))
	for _, r := range s.runs {
		if r.parent != nil {
			b = s.appendRun(pack.AppendArray(b, childItems), r)
			b = s.appendPlace(pack.AppendInt(b, int64(r.parent.number)), r.joined)
			continue
		}
		b = pack.AppendInt(s.appendRun(pack.AppendArray(b, rootItems), r), 0)
		b = pack.AppendArray(b, len(r.state.threads))
		for _, at := range r.state.threads {
			b = pack.AppendInt(b, int64(at))
		}
		b = pack.AppendArray(b, len(r.memories))
		for _, h := range r.memories {
			b = pack.AppendInt(b, s.spans.numbers[h.last])
		}
	}
	return b
}

// appendRun appends what roots and children have in common.
func (s *saver) appendRun(b []byte, r *run) []byte {
	start := s.startOf(r)
	b = pack.AppendInt(s.appendPlace(b, start), bit(r.chosen, 1))
	if r.best.found && r.best.end >= start {
		b = pack.AppendInt(s.appendPlace(b, r.best.end), int64(r.best.thread))
	} else {
		b = pack.AppendInt(pack.AppendInt(b, -1), 0)
	}
	return s.appendLog(b, r)
}

func (s *saver) appendLog(b []byte, r *run) []byte {
	log := s.logOf(r)
	b = pack.AppendArray(b, 2*len(log))
	for _, n := range log {
		b = pack.AppendInt(s.appendPlace(b, n.from), s.lineages.numbers[n.lineage])
	}
	return b
}

func (s *saver) appendWaiting(b []byte) []byte {
	b = pack.AppendArray(b, 3*len(s.pinned.items))
	for _, r := range s.pinned.items {
		b = s.appendLog(s.appendPlace(s.appendPlace(b, s.startOf(r)), r.joined), r)
	}
	b = pack.AppendArray(b, len(s.waiting))
	for _, w := range s.waiting {
		b = pack.AppendInt(s.appendPlace(pack.AppendArray(b, 2+len(w.path)), w.best.end), int64(w.best.thread))
		for _, r := range w.path {
			b = pack.AppendInt(b, s.pinned.numbers[r])
		}
	}
	return b
}

func (s *saver) reset() {
	for _, r := range s.runs {
		r.number, r.chosen = 0, false
	}
	s.runs, s.waiting = emptied(s.runs), emptied(s.waiting)
	s.lineages.reset()
	s.spans.reset()
	s.pinned.reset()
}
