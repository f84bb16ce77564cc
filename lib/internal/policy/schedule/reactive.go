package schedule

import (
	"cmp"
	"time"
)

// reactive stays on an instance until that reports a latency above a threshold.
type reactive struct {
	Passive
	board     *Board
	threshold time.Duration
	current   int
	leave     bool
}

func newReactive(b *Board, o Options, _ int) Scheduler {
	threshold := cmp.Or(o.Threshold, o.Bound/4)
	switch {
	case !b.TwoWay:
		o.Warn("scheduler reactive needs feedback, which one-way lanes do not give; working from batches")
	case threshold == 0:
		o.Warn("scheduler reactive needs --latency or --threshold; working from batches")
	default:
		return &reactive{board: b, threshold: threshold, current: -1, leave: true}
	}
	return newThroughput(b)
}

func (s *reactive) Place(*Window) int {
	if s.leave || s.board.Instances[s.current].Down {
		s.current, s.leave = s.board.Next(s.current), false
	}
	return s.current
}

func (s *reactive) Done(instance int, copies []Copy, now time.Duration) {
	if instance == s.current && now-copies[0].Due > s.threshold {
		s.leave = true
	}
}
