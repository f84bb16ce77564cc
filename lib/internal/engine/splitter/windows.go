package splitter

import (
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

// partition adds to the board's view the rows that a replay needs.
type partition struct {
	schedule.Partition
	retained []byte // older than any in the log
	needed   uint64 // during a sweep: the oldest opener that is unfinished; else 0
}

// assignment is an instance's duty to report a window's results between two points.
type assignment struct {
	partition    *partition
	opener, last uint64
	instance     int
	after        event.Point
	item         uint64      // as in schedule.Window
	closed       event.Point // when it left the board; AtEnd while it is still there
	moved        bool        // the window itself did not close then, but went on elsewhere
}

func (s *Splitter) partition(rule int, id uint32) *partition {
	if int(id) >= len(s.partitions[rule]) {
		s.addPartitions(rule, id)
	}
	return s.partitions[rule][id]
}

func (s *Splitter) addPartitions(rule int, last uint32) {
	for id := uint32(len(s.partitions[rule])); id <= last; id++ {
		s.partitions[rule] = append(s.partitions[rule], &partition{Partition: schedule.Partition{Rule: rule, ID: id}})
		s.partitionCount++
	}
}

func (s *Splitter) allPartitions(yield func(*partition) bool) {
	for _, partitions := range s.partitions {
		for _, p := range partitions {
			if !yield(p) {
				return
			}
		}
	}
}

// assign fills in a window's present assignment.
func (s *Splitter) assign(a *assignment, w *schedule.Window, closed event.Point) {
	a.partition = s.partitions[w.Partition.Rule][w.Partition.ID]
	a.opener, a.last, a.instance, a.after, a.item, a.closed = w.Opener.Seq, w.Last.Seq, w.Instance, w.After, w.Item, closed
}

func (s *Splitter) assignment(w *schedule.Window, closed event.Point) (a assignment) {
	s.assign(&a, w, closed)
	return a
}

// open joins a new window to the partition's newest, if that covers it, or else has it placed.
func (s *Splitter) open(p *partition, at event.Point, due time.Duration) *schedule.Window {
	w := p.Newest
	if w == nil || p.Rows > w.Start+w.Covers {
		return s.place(p, at, due)
	}
	w.Last = at
	w.Joined++
	s.covered++
	s.lanes[w.Instance].windows++
	return w
}

func (s *Splitter) place(p *partition, at event.Point, due time.Duration) (w *schedule.Window) {
	if n := len(s.spare); n > 0 {
		w, s.spare = s.spare[n-1], s.spare[:n-1]
	} else {
		w = new(schedule.Window)
	}
	w.Partition, w.Opener, w.Due, w.Start, w.After = &p.Partition, at, due, p.Rows, match.AtStart
	w.Last, w.Covers, w.Joined = at, 0, 0
	if w.Instance = s.scheduler.Place(w); s.board.Instances[w.Instance].Down {
		w.Instance = s.board.Next(w.Instance)
	}
	if !s.cover || s.board.Rules[p.Rule].ByEvent {
		w.Covers = 0
	}
	l := s.lanes[w.Instance]
	s.engage(l)
	l.windows++
	s.board.Add(w)
	s.pauseAt = 0
	return w
}

// settle follows the sending of a placed window's opener.
func (s *Splitter) settle(w *schedule.Window, now time.Duration) {
	switch {
	case !s.board.Rules[w.Partition.Rule].OpenEnded:
		s.deadlines.add(w)
	case !s.board.TwoWay && w.Partition.Holder(w.Instance).Windows > 1:
		// No word of its end will come, and one window already keeps the rows flowing to this lane.
		s.remove(w, schedule.ByOperator, now)
	}
}

// close ends a window whose last results are still to come from its instance.
func (s *Splitter) close(w *schedule.Window, at event.Point, why schedule.Closing, now time.Duration) {
	s.lanes[w.Instance].owe(at)
	if s.keep {
		s.assign(s.closed.Add(), w, at)
	}
	s.remove(w, why, now)
}

func (s *Splitter) remove(w *schedule.Window, why schedule.Closing, now time.Duration) {
	s.board.Remove(w)
	s.scheduler.Closed(w, why, now)
	s.covered -= w.Joined
	w.Last = event.Point{} // which makes its entry among the deadlines stale
	s.spare = append(s.spare, w)
}

// expire closes the windows whose deadlines are up to and including stream time t.
func (s *Splitter) expire(t int64, now time.Duration) {
	for {
		w, deadline := s.deadlines.pop(t)
		if w == nil {
			return
		}
		s.close(w, event.Point{Time: deadline}, schedule.ByDeadline, now)
	}
}

// Open returns the number of open windows.
func (s *Splitter) Open() int { return s.board.Open + s.covered }
