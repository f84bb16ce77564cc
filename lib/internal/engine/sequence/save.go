package sequence

import (
	"cmp"
	"slices"
	"sort"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/engine/state"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/pack"
)

// A saved partition is [latest, rows, tapes, windows, shared runs].
//
//   - latest is the Seq of the partition's last row.
//   - rows has each row that the windows need, once and in order. All else names a row by its index there.
//   - A tape is a list of rows, each as a difference from the one before.
//   - A window is [opener, rows offered, run…]. The rows offered count only for WITHIN n EVENTS.
//   - A run is [joined, node…], and a node either label and row, or label, tape, from and length.
//
// Where a run stands and what it waits for follow from its history, so they are not saved.
const (
	partitionItems = 5
	windowHead     = 2
)

// saver holds the lists that Save works with, to use them again.
type saver struct {
	windows []*window
	shared  []*run
	rows    []numbered
	found   int // the index in rows that was last looked up

	stretches []stretch
	pieces    map[*tape][]piece
	tapes     []stretch // what is saved of the tapes, by index
	history   []expr.Stretch
}

type numbered struct {
	seq uint64
	row *expr.Row
}

// piece is a part of a tape that some window needs. It is saved as a tape of its own.
type piece struct{ from, index int }

// Save implements match.Matcher.
func (m *Matcher) Save(b []byte, id uint32, chosen match.Choice) (_ []byte, windows, rows int) {
	p, s := m.partition(id), &m.saver
	if p == nil {
		return b, 0, 0
	}
	defer s.reset()
	m.gather(p, chosen)
	s.cutTapes()
	slices.SortFunc(s.rows, func(a, b numbered) int { return cmp.Compare(a.seq, b.seq) })
	s.rows = slices.CompactFunc(s.rows, func(a, b numbered) bool { return a.seq == b.seq })

	b = pack.AppendUint(pack.AppendArray(b, partitionItems), p.latest)
	b = pack.AppendArray(s.appendTapes(s.appendRows(b)), len(s.windows))
	for _, w := range s.windows {
		runs, offered := len(w.copies()), int64(0)
		if !w.run.ended {
			runs++
		}
		if m.form.Events > 0 {
			offered = p.rows - w.more.start
		}
		b = pack.AppendRow(b, runs, s.indexOf(&w.opener), offered)
		for r := range w.runs {
			b = s.appendRun(b, r)
		}
	}
	b = pack.AppendArray(b, len(s.shared))
	for _, r := range s.shared {
		b = s.appendRun(b, r)
	}
	return b, len(s.windows), len(s.rows)
}

// gather lists the chosen windows, the shared runs that stand for copies in them, and the rows and stretches of both.
func (m *Matcher) gather(p *partition, chosen match.Choice) {
	s := &m.saver
	if most := int(p.bytes / windowBytes); chosen == nil { // growing long lists by steps would take as long as all the rest
		s.windows, s.rows = slices.Grow(s.windows, most), slices.Grow(s.rows, most)
	}
	for w := range p.windows {
		if chosen.Has(w.opener.Seq) {
			s.windows = append(s.windows, w)
			for r := range w.runs {
				s.need(r.history)
			}
		}
	}
	for _, step := range m.shared {
		for waiting := range p.indexes[m.steps[step].Label].all.runs {
			if !chosen.Has(waiting.window.opener.Seq) {
				continue
			}
			for _, share := range sharesFrom(p.shares[step].Items(), waiting.history.lastSeq()+1) {
				if !share.run.ended {
					s.shared = append(s.shared, share.run)
					s.need(share.run.history)
				}
			}
			break // the later runs need only some of the same
		}
	}
}

func (s *saver) need(history *node) {
	for n := history; n != nil; n = n.previous {
		if n.stretch == nil {
			s.rows = append(s.rows, numbered{n.row.Seq, n.row})
		} else {
			s.stretches = append(s.stretches, stretch{n.stretch.tape, n.stretch.from, n.stretch.end()})
		}
	}
}

// cutTapes joins the stretches that overlap on a tape, and lists their rows.
func (s *saver) cutTapes() {
	if len(s.stretches) > 0 && s.pieces == nil {
		s.pieces = map[*tape][]piece{}
	}
	slices.SortStableFunc(s.stretches, func(a, b stretch) int { return cmp.Compare(a.from, b.from) })
	for _, needed := range s.stretches {
		pieces := s.pieces[needed.tape]
		if n := len(pieces); n > 0 && needed.from < s.tapes[pieces[n-1].index].to {
			last := &s.tapes[pieces[n-1].index]
			last.to = max(last.to, needed.to)
		} else {
			s.pieces[needed.tape], s.tapes = append(pieces, piece{needed.from, len(s.tapes)}), append(s.tapes, needed)
		}
	}
	for _, t := range s.tapes {
		for _, row := range t.tape.rows[t.from:t.to] {
			s.rows = append(s.rows, numbered{row.Seq, row})
		}
	}
}

// indexOf returns a row's index. Rows are mostly asked for in their order.
func (s *saver) indexOf(row *expr.Row) int64 {
	if next := s.found + 1; next < len(s.rows) && s.rows[next].seq == row.Seq {
		s.found = next
	} else if s.rows[s.found].seq != row.Seq {
		s.found, _ = slices.BinarySearchFunc(s.rows, row.Seq, func(n numbered, seq uint64) int { return cmp.Compare(n.seq, seq) })
	}
	return int64(s.found)
}

func (s *saver) appendRows(b []byte) []byte {
	b = pack.AppendArray(b, len(s.rows))
	var before event.Point
	for _, n := range s.rows {
		b, before = state.AppendRow(b, n.row, before), n.row.Point()
	}
	return b
}

func (s *saver) appendTapes(b []byte) []byte {
	b = pack.AppendArray(b, len(s.tapes))
	for _, t := range s.tapes {
		b = pack.AppendArray(b, t.to-t.from)
		before := int64(0)
		for _, row := range t.tape.rows[t.from:t.to] {
			index := s.indexOf(row)
			b, before = pack.AppendInt(b, index-before), index
		}
	}
	return b
}

func (s *saver) appendRun(b []byte, r *run) []byte {
	s.history = r.history.Stretches(s.history[:0], expr.Any)
	items, joined := 1, uint64(0)
	for _, taken := range s.history {
		if items += 2; taken.Tape != nil {
			items += 2
		}
	}
	if r.extra != nil {
		joined = r.extra.joined
	}
	b = pack.AppendUint(pack.AppendArray(b, items), joined)
	for _, taken := range s.history {
		if b = pack.AppendInt(b, int64(taken.Label)); taken.Tape == nil {
			b = pack.AppendInt(b, s.indexOf(taken.Only))
			continue
		}
		pieces := s.pieces[taken.Tape.(*tape)]
		in := pieces[sort.Search(len(pieces), func(i int) bool { return pieces[i].from > taken.From })-1]
		b = pack.AppendInt(pack.AppendInt(pack.AppendInt(b, int64(in.index)), int64(taken.From-in.from)), int64(taken.To-taken.From))
	}
	return b
}

// keptItems bounds the lists that are kept for the next Save or Load.
const keptItems = 256

func (s *saver) reset() {
	if len(s.windows)+len(s.shared)+len(s.rows)+len(s.stretches) > keptItems {
		*s = saver{}
		return
	}
	clear(s.pieces)
	s.windows, s.shared, s.rows, s.found = emptied(s.windows), emptied(s.shared), emptied(s.rows), 0
	s.stretches, s.tapes, s.history = emptied(s.stretches), emptied(s.tapes), emptied(s.history)
}
