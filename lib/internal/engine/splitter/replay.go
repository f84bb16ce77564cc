package splitter

import (
	"cmp"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/engine/protocol"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

// maxDrop bounds the windows of one drop frame.
const maxDrop = 10_000

// move sends open windows elsewhere, from the next event on.
func (s *Splitter) move(moves []schedule.Move) {
	for _, m := range moves {
		if s.board.Instances[m.To].Down {
			continue
		}
		var left, arrived []assignment
		for _, w := range m.Windows {
			if w.Instance == m.To || w.Last.Seq == 0 || w.Covers > 0 {
				continue
			}
			old := s.assignment(w, s.at)
			old.moved = true
			left = append(left, old)
			s.closed.Push(old)
			s.lanes[w.Instance].owe(s.at)
			s.reassign(w, m.To, s.at)
			arrived = append(arrived, s.assignment(w, match.AtEnd))
		}
		s.drop(left)
		s.replay(arrived)
		for _, w := range m.Windows {
			if w.Instance == m.To {
				w.Item = s.lanes[m.To].sent()
			}
		}
		s.moves += uint64(len(arrived))
	}
}

func (s *Splitter) reassign(w *schedule.Window, to int, after event.Point) {
	from := w.Instance
	s.engage(s.lanes[to])
	s.board.Reassign(w, to)
	w.After = after
	s.scheduler.Moved(w, from)
}

func (s *Splitter) drop(left []assignment) {
	byLane := func(a, b assignment) int {
		return cmp.Or(cmp.Compare(a.instance, b.instance), cmp.Compare(a.partition.Rule, b.partition.Rule))
	}
	for group := range groups(left, byLane) {
		for some := range slices.Chunk(group, maxDrop) {
			drop := protocol.Drop{At: s.at, Rule: some[0].partition.Rule}
			for _, a := range some {
				drop.Windows = append(drop.Windows, protocol.WindowID{Partition: a.partition.ID, Opener: a.opener})
			}
			l := s.lanes[some[0].instance]
			s.note(l, protocol.DropFrame, drop)
			l.told = s.at
		}
	}
}

// until returns the last point whose results an assignment covers.
func (a assignment) until() event.Point {
	if a.moved {
		return a.closed
	}
	return match.AtEnd
}

// replay gives assignments to their instances. Those that agree in all but
// their window share one replay, and so one matcher.
func (s *Splitter) replay(assignments []assignment) {
	byReplay := func(a, b assignment) int {
		return cmp.Or(cmp.Compare(a.instance, b.instance), cmp.Compare(a.partition.Rule, b.partition.Rule),
			a.after.Compare(b.after), a.until().Compare(b.until()))
	}
	for group := range groups(assignments, byReplay) {
		s.deal(0)
		a := group[0]
		l, until := s.lanes[a.instance], earlier(a.until(), s.at)
		s.note(l, protocol.ReplayFrame, protocol.Replay{Rule: a.partition.Rule, After: a.after})
		s.resend(l, group, until)
		s.note(l, protocol.RejoinFrame, protocol.Rejoin{At: until, Keep: !a.moved})
	}
	// One finish ends all of an instance's replays, so that it counts their undecided runs all or not at all.
	for group := range groups(assignments, func(a, b assignment) int { return cmp.Compare(a.instance, b.instance) }) {
		l := s.lanes[group[0].instance]
		if s.finished != nil {
			s.note(l, protocol.FinishFrame, s.finished)
		}
		first := slices.MinFunc(group, func(a, b assignment) int { return a.after.Compare(b.after) })
		l.holds.Push(hold{after: first.after, item: l.sent()})
	}
}

// resend sends, in their order, the rows up to a point that one replay needs.
func (s *Splitter) resend(l *lane, group []assignment, until event.Point) {
	type resent struct {
		row       retainedRow
		partition uint32
		opens     bool
	}
	var rows []resent
	rule, after := group[0].partition.Rule, group[0].after
	// Rows that are already reported on matter only to a window that has state.
	openersOnly := s.board.Rules[rule].OpenerOnly
	for windows := range groups(group, func(a, b assignment) int { return cmp.Compare(a.partition.ID, b.partition.ID) }) {
		slices.SortFunc(windows, func(a, b assignment) int { return cmp.Compare(a.opener, b.opener) })
		p, first := windows[0].partition, windows[0].opener
		for rest := p.retained; len(rest) > 0; {
			row := firstRow(rest)
			rest = rest[len(row):]
			if row.seq() < first {
				s.sweepAt -= int64(len(row)) / 4 // passing over it again and again soon costs more than a sweep
				continue
			}
			opens := len(windows) > 0 && windows[0].opener <= row.seq() && row.opens()
			if opens && windows[0].last == row.seq() {
				windows = windows[1:]
			}
			if row.seq() <= until.Seq && (opens || !openersOnly || row.seq() > after.Seq) {
				rows = append(rows, resent{row, p.ID, opens})
			}
		}
	}
	slices.SortFunc(rows, func(a, b resent) int { return cmp.Compare(a.row.seq(), b.row.seq()) })

	use, told := match.Use{Rule: rule}, l.told
	windows := map[uint32]int32{}
	for _, r := range rows {
		r.row.readHead(&use.Row)
		if use.Partition = r.partition; r.opens {
			windows[r.partition]++
		}
		// A row that an instance had finished is not late. Any other has waited since it was first due.
		due := s.now
		if use.Row.Seq > after.Seq {
			due = r.row.due()
		} else if openersOnly {
			use.Row.Satisfies &= 1 // the windows before it have had it already, so it need only open its own
		}
		if s.send(l, &use, r.row.values(), r.opens, due); s.followed {
			c := l.queue.Add()
			c.Due, c.Windows, c.Opens, c.Replay = due, windows[r.partition], r.opens, true
			s.sent(l, &use, c)
		}
	}
	l.told = told
}

// groups sorts assignments, and ranges over the runs that compare as equal.
func groups(all []assignment, compare func(a, b assignment) int) func(func([]assignment) bool) {
	slices.SortStableFunc(all, compare)
	return func(yield func([]assignment) bool) {
		for len(all) > 0 {
			n := 1
			for n < len(all) && compare(all[0], all[n]) == 0 {
				n++
			}
			if !yield(all[:n]) {
				return
			}
			all = all[n:]
		}
	}
}
