package splitter

import (
	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/engine/protocol"
)

// reopen moves windows whose state is their opener alone. The splitter has the
// openers, so the taker starts at once, and does not wait for the giver's queue.
//
// The giver still owes the windows' results up to the move. A closed record, the
// window's remnant, stands for that duty, and a fail-over replays it like any other.
func (s *Splitter) reopen(departures []departure) {
	for _, d := range departures {
		s.lanes[d.from].owe(s.at)
		remnant := s.records.take()
		id := remnant.ID
		*remnant = *d.window
		remnant.ID, remnant.InTransit, remnant.listed = id, false, false
		remnant.phase, remnant.closes, remnant.remnant = closed, s.at, true
		s.closed.Push(id)
	}
	ready := s.depart(departures)
	for _, h := range ready {
		drop := protocol.Drop{At: s.at, Rule: h.Rule}
		for w := range h.windows {
			drop.Windows = append(drop.Windows, protocol.WindowID{Partition: w.Partition.ID, Opener: w.Opener.Seq})
		}
		s.moves += uint64(len(drop.Windows))
		s.note(s.lanes[h.From], protocol.DropFrame, drop)
		s.lanes[h.From].told, h.FromOpeners = s.at, true
	}
	s.deliver(ready)
}

// until returns the last point whose results a record stands for.
func (w *record) until() event.Point {
	if w.remnant {
		return w.closes
	}
	return match.AtEnd
}
