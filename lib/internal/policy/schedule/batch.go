package schedule

// batch gives each instance in turn a fixed number of windows.
type batch struct {
	placer
	board         *Board
	size          int
	current, left int
}

func newBatch(b *Board, _ Options, size int) Scheduler {
	return &batch{board: b, size: size, current: -1}
}

func newRoundRobin(b *Board, o Options, _ int) Scheduler { return newBatch(b, o, 1) }

func (s *batch) Place(*Window) int {
	if s.left == 0 || s.board.Instances[s.current].Down {
		s.current, s.left = s.board.Next(s.current), s.size
	}
	s.left--
	return s.current
}
