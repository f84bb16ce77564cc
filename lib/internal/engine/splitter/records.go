package splitter

import (
	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

// pages is a growing array whose items never move. It spends nothing on each
// item, and growing copies nothing, which matters with a million windows.
type pages[T any] struct {
	pages []*[pageItems]T
	len   int
}

const pageItems = 128

func (p *pages[T]) at(i uint32) *T { return &p.pages[i/pageItems][i%pageItems] }

// add appends a zero item, and returns it and its index.
func (p *pages[T]) add() (*T, uint32) {
	if p.len%pageItems == 0 {
		p.pages = append(p.pages, new([pageItems]T))
	}
	p.len++
	return p.at(uint32(p.len - 1)), uint32(p.len - 1)
}

// record is a window, and what only the splitter knows of it. It outlasts the
// window's time on the board, until the window's last results have come back.
type record struct {
	schedule.Window
	closes event.Point // where it closed; while it is open, the deadline of the latest window that it stands for
	stint  *stint      // nil while it is on the instance where it opened

	// So many windows have joined it, and the opener of the latest is span events after its own.
	span   uint32
	joined uint16

	phase   phase
	remnant bool // the window itself did not close, but was reopened elsewhere
	listed  bool // the deadlines have its ID
}

type phase uint8

const (
	open     phase = iota
	closed         // it is off the board, but a fail-over would still need it
	reported       // its instance returned all its results and is gone; it waits in the queue of the closed
	finished
)

// stint is an instance's duty to the windows that one replay has brought it.
type stint struct {
	after event.Point // the instance reports their results after this point
	item  uint64      // it has them once it has done so many items of its lane
}

// last returns the Seq of the latest opener that the record stands for.
func (w *record) last() uint64 { return w.Opener.Seq + uint64(w.span) }

// has reports whether an instance has done the replay that brought it a window, if one did.
func (l *connection) has(w *record) bool { return w.stint == nil || w.stint.item <= l.done() }

// records holds every record by its window's ID.
type records struct {
	pages[record]
	spare []uint32
}

// take returns a record whose fields, but for its ID, are the caller's to set.
func (r *records) take() *record {
	if n := len(r.spare) - 1; n >= 0 {
		w := r.at(r.spare[n])
		r.spare = r.spare[:n]
		return w
	}
	w, id := r.add()
	w.ID = id
	return w
}

// finish and unlist each give up one claim on a record. It is reused once both have.
func (r *records) finish(w *record) {
	if w.phase, w.stint, w.remnant = finished, nil, false; !w.listed {
		r.spare = append(r.spare, w.ID)
	}
}

func (r *records) unlist(w *record) {
	if w.listed = false; w.phase == finished {
		r.spare = append(r.spare, w.ID)
	}
}
