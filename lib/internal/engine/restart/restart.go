// Package restart works out where a pipeline that fails could start again: at a
// mark of the source from before the oldest open window, and before all that PREV
// still needs. It has no clock or I/O.
package restart

import (
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/protocol"
	"github.com/cep/cep/lib/internal/engine/window"
)

// Stage is what a Planner asks of the splitter, or of an operator that runs alone.
type Stage interface {
	// OldestOpener returns the least Seq that has an open window, or MaxUint64. It visits so many Partitions.
	OldestOpener() uint64
	Partitions() int

	Counts() protocol.Counts
}

// Planner follows the marks of one stream.
type Planner struct {
	stage  Stage
	finder *window.Finder

	marks    []event.Mark       // places at which the source can start, oldest first
	restarts []protocol.Restart // each can be used once no window before its OpenFrom is open
	scanned  uint64             // the Seq at the last look at every partition
}

// NewPlanner returns a planner for the stage whose events go through finder.
func NewPlanner(stage Stage, finder *window.Finder) *Planner {
	return &Planner{stage: stage, finder: finder}
}

// Mark takes a mark that the stage has reached, at that point. It returns a later place to start again, if there now is one.
func (p *Planner) Mark(m event.Mark, at event.Point) *protocol.Restart {
	if len(m.Position) == 0 {
		return nil
	}
	p.marks = thin(append(p.marks, m))
	// The code below visits every partition, so it runs only after a number of events in proportion.
	if m.Seq < p.finder.OpenFrom() || m.Seq-p.scanned < uint64(p.finder.Partitions()+p.stage.Partitions())/4 {
		return nil
	}
	p.scanned = m.Seq
	lookBack := p.finder.LookBack()
	if p.marks = fromLast(p.marks, func(m event.Mark) bool { return m.Seq < lookBack }); p.marks[0].Seq < lookBack {
		p.restarts = thin(append(p.restarts, protocol.Restart{Reread: p.marks[0], OpenFrom: m.Seq + 1, Counts: p.stage.Counts()}))
	}
	oldest := min(m.Seq+1, p.stage.OldestOpener())
	p.restarts = fromLast(p.restarts, func(r protocol.Restart) bool { return r.OpenFrom <= oldest })
	if len(p.restarts) == 0 || p.restarts[0].OpenFrom > oldest {
		return nil
	}
	restart := p.restarts[0]
	p.restarts, restart.At = p.restarts[1:], at
	return &restart
}

// fromLast drops leading items for as long as the next item is good too.
func fromLast[T any](items []T, good func(T) bool) []T {
	for len(items) > 1 && good(items[1]) {
		items = items[1:]
	}
	return items
}

// thin bounds a list by dropping every other item. A restart then rereads more, and loses nothing.
func thin[T any](items []T) []T {
	if len(items) <= 256 {
		return items
	}
	odd := true
	return slices.DeleteFunc(items, func(T) bool { odd = !odd; return odd })
}
