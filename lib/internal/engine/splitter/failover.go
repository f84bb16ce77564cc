package splitter

import (
	"math"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

// Lost takes an instance out of service, and replays its unfinished windows on
// the others, or on the first that is back. Nothing more of its link may be
// passed on. It reports whether the instance had unfinished windows.
func (s *Splitter) Lost(instance int, now time.Duration) (hadWork bool) {
	s.observe(now)
	l := s.lanes[instance]
	through := s.LaneThrough(instance)

	// What the instance has reported is not asked for again, nor counted twice.
	reported := func(after event.Point, item uint64) event.Point {
		if item <= l.done() {
			return later(after, l.through)
		}
		return later(after, through)
	}
	for w := range s.windowsOn(instance) {
		w.After = reported(w.After, w.Item)
		hadWork = true
	}
	closed := s.closed.Items()
	for i := range closed {
		if a := &closed[i]; a.instance == instance {
			if a.after = reported(a.after, a.item); a.after.Before(a.closed) {
				hadWork = true
			}
		}
	}
	s.cut(l)
	s.dequeue(l, l.rows, l.queue.Items())
	l.connection = newConnection(s.layout)
	s.board.Instances[instance].Down = true
	s.down++
	if hadWork {
		l.stranded = true
		l.holds.Push(hold{after: through, item: math.MaxUint64})
	}
	s.adopt()
	return hadWork
}

// Back returns a lost instance to service, on a new link whose header the caller has enclosed.
func (s *Splitter) Back(instance int, now time.Duration) {
	s.observe(now)
	s.board.Instances[instance].Down = false
	s.lanes[instance].through = s.at
	s.down--
	s.adopt()
}

// adopt replays the windows of lost links, if any instance is up.
func (s *Splitter) adopt() {
	if s.AllDown() {
		return
	}
	for _, l := range s.lanes {
		if l.stranded {
			l.stranded = false
			l.holds.Drop(l.holds.Len())
			s.rescue(l.index)
		}
	}
}

func (s *Splitter) rescue(instance int) {
	// A partition goes to one instance whole, for its windows share their rows.
	targets, turn := map[*schedule.Partition]int{}, instance
	target := func(p *schedule.Partition) int {
		if _, chosen := targets[p]; !chosen {
			turn = s.board.Next(turn)
			targets[p] = turn
		}
		return targets[p]
	}
	var replays []assignment
	var open []*schedule.Window
	for w := range s.windowsOn(instance) {
		s.reassign(w, target(w.Partition), w.After)
		replays, open = append(replays, s.assignment(w, match.AtEnd)), append(open, w)
	}
	var unfinished []*assignment
	closed := s.closed.Items()
	for i := range closed {
		if a := &closed[i]; a.instance == instance && a.after.Before(a.closed) {
			a.instance = target(&a.partition.Partition)
			replays, unfinished = append(replays, *a), append(unfinished, a)
		}
	}
	s.replay(replays)
	for _, w := range open {
		w.Item = s.lanes[w.Instance].sent()
	}
	for _, a := range unfinished {
		a.item = s.lanes[a.instance].sent()
	}
}

func (s *Splitter) windowsOn(instance int) func(func(*schedule.Window) bool) {
	return func(yield func(*schedule.Window) bool) {
		for p := range s.allPartitions {
			if p.Holder(instance) == nil {
				continue
			}
			for w := p.Oldest; w != nil; w = w.Newer {
				if w.Instance == instance && !yield(w) {
					return
				}
			}
		}
	}
}

// AllDown reports whether no instance is up.
func (s *Splitter) AllDown() bool { return s.down == len(s.lanes) }
