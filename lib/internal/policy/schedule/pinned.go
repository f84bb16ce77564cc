package schedule

import "slices"

// pinned keeps each partition of an open-ended rule on one instance. On one-way
// lanes the splitter never hears that such a window has ended, so a partition
// that was spread would go to every lane for good.
type pinned struct {
	Scheduler
	board *Board
	last  int
}

func pinOpenEnded(s Scheduler, b *Board) Scheduler {
	if !slices.ContainsFunc(b.Rules, func(r Rule) bool { return r.OpenEnded }) {
		return s
	}
	return &pinned{Scheduler: s, board: b, last: -1}
}

func (s *pinned) Place(w *Window) int {
	switch p := w.Partition; {
	case !s.board.Rules[p.Rule].OpenEnded:
		return s.Scheduler.Place(w)
	case len(p.Holders) > 0:
		return p.Holders[0].Instance
	}
	s.last = s.board.Next(s.last)
	return s.last
}
