package splitter

import (
	"math"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

func (s *Splitter) record(w *schedule.Window) *record { return s.records.at(w.ID) }

func (s *Splitter) partition(rule int, id uint32) *schedule.Partition {
	return s.partitions[rule].at(id)
}

// meet makes sure that a use's partition exists. It is apart from partition so that both are inlined.
func (s *Splitter) meet(u *match.Use) {
	if int(u.Partition) >= s.partitions[u.Rule].len {
		s.addPartitions(u.Rule, u.Partition)
	}
}

func (s *Splitter) addPartitions(rule int, last uint32) {
	for s.partitions[rule].len <= int(last) {
		p, id := s.partitions[rule].add()
		p.Rule, p.ID = rule, id
		s.partitionCount++
	}
}

func (s *Splitter) allPartitions(yield func(*schedule.Partition) bool) {
	for rule := range s.partitions {
		for id := range uint32(s.partitions[rule].len) {
			if !yield(s.partitions[rule].at(id)) {
				return
			}
		}
	}
}

// windowsOn returns the open windows of an instance, but for those in transit to it.
func (s *Splitter) windowsOn(instance int) (windows []*record) {
	for p := range s.allPartitions {
		if p.Holder(instance) == nil {
			continue
		}
		for w := p.Oldest; w != nil; w = w.Newer {
			if w.Instance == instance && !w.InTransit {
				windows = append(windows, s.record(w))
			}
		}
	}
	return windows
}

// open joins a new window to the partition's newest, if that covers it, or else has it placed.
func (s *Splitter) open(p *schedule.Partition, at event.Point, due time.Duration) *record {
	newest := p.Newest
	if newest == nil || p.Rows > newest.Start+uint64(newest.Covers) || at.Seq-newest.Opener.Seq > math.MaxUint32 {
		return s.place(p, at, due)
	}
	w := s.record(newest)
	w.span, w.closes.Time = uint32(at.Seq-w.Opener.Seq), s.deadlines.rules[p.Rule].deadline(at.Time)
	w.joined++
	s.covered++
	s.lanes[w.Instance].windows++
	return w
}

func (s *Splitter) place(p *schedule.Partition, at event.Point, due time.Duration) *record {
	w := s.records.take()
	w.Partition, w.Opener, w.Due, w.Start, w.Covers = p, at, due, p.Rows, 0
	w.closes, w.span, w.joined, w.phase = event.Point{Time: s.deadlines.rules[p.Rule].deadline(at.Time)}, 0, 0, open
	if w.Instance = s.scheduler.Place(&w.Window); s.board.Instances[w.Instance].Down {
		w.Instance = s.board.Next(w.Instance)
	}
	if !s.cover || s.board.Rules[p.Rule].ByEvent {
		w.Covers = 0
	}
	l := s.lanes[w.Instance]
	s.engage(l)
	l.windows++
	s.board.Add(&w.Window)
	s.pauseAt = 0
	return w
}

// settle follows the sending of a placed window's opener.
func (s *Splitter) settle(w *record, now time.Duration) {
	switch {
	case !s.board.Rules[w.Partition.Rule].OpenEnded:
		s.deadlines.add(w)
	case !s.board.TwoWay && w.Partition.Holder(w.Instance).Windows > 1:
		// No word of its end will come, and one window already keeps the rows flowing to this lane.
		s.remove(w, schedule.ByOperator, now)
		s.records.finish(w)
	}
}

// close ends a window whose last results are still to come.
func (s *Splitter) close(w *record, at event.Point, why schedule.Closing, now time.Duration) {
	if !w.InTransit { // or else its hand-over holds the progress back
		s.lanes[w.Instance].owe(at)
	}
	s.remove(w, why, now)
	if w.closes, w.phase = at, closed; s.keep {
		s.closed.Push(w.ID)
	} else {
		s.records.finish(w)
	}
}

func (s *Splitter) remove(w *record, why schedule.Closing, now time.Duration) {
	s.board.Remove(&w.Window)
	s.scheduler.Closed(&w.Window, why, now)
	s.covered -= int(w.joined)
}

// expire closes the windows whose deadlines are up to and including stream time t.
func (s *Splitter) expire(t int64, now time.Duration) {
	for w := s.deadlines.pop(t); w != nil; w = s.deadlines.pop(t) {
		s.close(w, w.closes, schedule.ByDeadline, now)
	}
}

// Open returns the number of open windows.
func (s *Splitter) Open() int { return s.board.Open + s.covered }
