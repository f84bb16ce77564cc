package splitter

import (
	"slices"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

// AllDown reports whether no instance is up.
func (s *Splitter) AllDown() bool { return s.up == 0 }

// Add returns the slot of a new instance, which is down until Back. A vacant slot is reused, and its figures go on.
func (s *Splitter) Add() (instance int) {
	instance = slices.IndexFunc(s.board.Instances, func(i schedule.Instance) bool { return i.Vacant })
	if instance < 0 {
		instance = len(s.lanes)
		s.lanes = append(s.lanes, &lane{index: instance, connection: newConnection(s.layout)})
		s.board.Instances = append(s.board.Instances, schedule.Instance{Down: true})
	} else {
		s.board.Instances[instance] = schedule.Instance{Down: true, Serial: s.board.Instances[instance].Serial + 1}
	}
	return instance
}

// Back puts an instance that is down in service, on a new link whose header the caller has sent.
func (s *Splitter) Back(instance int, now time.Duration) {
	s.observe(now)
	l := s.lanes[instance]
	l.up, l.through = true, s.at
	s.markDown()
	stranded := s.stranded
	s.stranded = nil
	s.deliver(stranded)
	s.evacuate()
}

// SetLeaving asks an instance to leave, or to stay after all. One that is
// leaving goes on working for as long as no instance that stays is up. Then it
// hands its windows over, and in the end it is Dispensable.
func (s *Splitter) SetLeaving(instance int, leaving bool, now time.Duration) {
	s.observe(now)
	s.lanes[instance].leaving = leaving
	s.markDown()
	s.evacuate()
}

// Dispensable reports whether an instance that is leaving can be removed with no work lost.
func (s *Splitter) Dispensable(instance int) bool {
	l := s.lanes[instance]
	return l.leaving && (!l.up || s.board.Instances[instance].Leaving && s.free(l) && l.done() == l.sent() && l.giving.Len() == 0)
}

// Remove makes the slot of a Dispensable instance vacant.
func (s *Splitter) Remove(instance int, now time.Duration) {
	if s.lanes[instance].up {
		s.Lost(instance, now)
	}
	s.lanes[instance].leaving, s.board.Instances[instance].Vacant = false, true
}

// Lost takes an instance out of service, and replays its unfinished windows on
// the others, or on the first that is back. Nothing more of its link may be
// passed on. It reports whether the instance had unfinished windows.
func (s *Splitter) Lost(instance int, now time.Duration) (hadWork bool) {
	s.observe(now)
	l := s.lanes[instance]
	l.up = false
	s.markDown()
	ready := s.depart(s.unfinished(l))
	for _, h := range ready {
		h.FromOpeners = true
	}
	s.cut(l)
	s.dequeue(l, l.rows, l.notes, l.queue.Items())
	requests := l.giving.Len()
	l.connection = newConnection(s.layout)
	s.answered(requests)
	s.deliver(ready)
	s.evacuate()
	return len(ready) > 0
}

// unfinished returns the windows of which a lost instance had yet to report results, or to give the state.
func (s *Splitter) unfinished(l *lane) (departures []departure) {
	// What the instance has reported is not asked for again, nor counted twice.
	reportedTo := func(w *record) event.Point {
		if !l.has(w) {
			return w.stint.after
		}
		return l.through
	}
	for _, h := range l.giving.Items() {
		for w := range h.windows {
			departures = append(departures, departure{w, l.index, h.To, earlier(reportedTo(w), h.after)})
		}
	}
	windows := s.windowsOn(l.index)
	for _, id := range s.closed.Items() {
		switch w := s.records.at(id); {
		case w.Instance != l.index || w.InTransit || w.phase == reported:
		case reportedTo(w).Before(w.closes):
			windows = append(windows, w)
		default:
			w.phase = reported
		}
	}
	return append(departures, s.spread(windows, l.index, reportedTo)...)
}

// spread deals an instance's windows out to the others, if any is up. A partition stays whole, for its windows share their rows.
func (s *Splitter) spread(windows []*record, from int, after func(*record) event.Point) []departure {
	var takers []int
	for i, instance := range s.board.Instances {
		if !instance.Down {
			takers = append(takers, i)
		}
	}
	if takers == nil {
		takers = []int{from}
	}
	departures := make([]departure, len(windows))
	for i, w := range windows {
		// The IDs on one instance often have a common stride, which the multiplication breaks up.
		turn := (w.Partition.ID + uint32(w.Partition.Rule+from)) * 2654435769
		departures[i] = departure{w, from, takers[uint64(turn)*uint64(len(takers))>>32], after(w)}
	}
	return departures
}

// markDown shows on the board which instances can take windows.
func (s *Splitter) markDown() {
	stays := slices.ContainsFunc(s.lanes, func(l *lane) bool { return l.up && !l.leaving })
	s.up = 0
	for i, l := range s.lanes {
		instance := &s.board.Instances[i]
		instance.Leaving = l.up && l.leaving && stays
		if instance.Down = !l.up || instance.Leaving; l.up {
			s.up++
		}
	}
}

// evacuate takes all windows, and all that are on their way, off the instances that can take none.
func (s *Splitter) evacuate() {
	for _, l := range s.lanes {
		for _, h := range l.giving.Items() {
			s.redirect(h)
		}
	}
	for i, instance := range s.board.Instances {
		if instance.Leaving && instance.Windows > 0 {
			s.request(s.spread(s.windowsOn(i), i, func(*record) event.Point { return s.at }))
		}
	}
}
