package schedule

import (
	"iter"
	"math"
	"slices"
	"time"

	"github.com/cep/cep/lib/event"
)

// Board is where the open windows are. The splitter changes it, and policies read it.
type Board struct {
	Rules     []Rule
	Instances []Instance // may grow between any two calls of a Scheduler, and never shrinks
	TwoWay    bool       // instances send feedback, and windows can move
	Speed     float64    // of a paced source: stream time over clock time. Else 0, and an event is due when it is read
	Saved     bool       // the input is unpaced and all at hand, so holding it back delays nothing
	Open      int        // windows
	Rows      uint64     // of all partitions so far, with the one that is being routed
}

// Rule is what scheduling needs to know of a rule.
type Rule struct {
	Name       string        `json:"name"`
	Steps      []string      `json:"steps,omitempty"`       // the names of its steps, for cep-model to show
	Within     time.Duration `json:"within,omitempty"`      // in stream time; 0 if windows have no deadline
	Keyed      bool          `json:"keyed,omitempty"`       // it has PARTITION BY
	OpenEnded  bool          `json:"endless,omitempty"`     // only the operator knows when a window has ended
	ByEvent    bool          `json:"by_event,omitempty"`    // an event can close a window
	OpenerOnly bool          `json:"opener_only,omitempty"` // a window's state is its opener alone
	Holding    Holding       `json:"holding"`
}

// Instance is a slot for one operator, as the splitter sees it. While the
// splitter routes events, at least one instance is not Down.
type Instance struct {
	Down    bool // it can take no window: its link is not up, or it is Leaving, or the slot is Vacant
	Leaving bool // the splitter has moved its windows away, and it is working off its queue
	Vacant  bool // its operator has left the job
	Serial  int  // rises when the slot goes to another operator, of which nothing is known yet

	Windows int           // open on it, or in transit to it
	Queued  int           // copies sent, and not yet reported done; 0 on one-way lanes
	Backlog time.Duration // the sum of their estimates
}

// Partition is one key of one rule. It is forgotten some time after its last
// window has closed, and its ID may then stand for another key.
type Partition struct {
	Rule           int
	ID             uint32
	Rows           uint64   // routed so far
	Windows        int      // open
	Holders        []Holder // the instances that have its open windows, in the order in which they got one
	Oldest, Newest *Window  // its open windows
	Memo           any      // the scheduler's own
}

// Holder is an instance's share of a partition.
type Holder struct {
	Instance int
	Windows  int
	Arriving int    // how many of those windows are in transit. If all are, the instance is sent no rows
	starts   uint64 // the sum of Start over the others
}

// Window is an open window.
type Window struct {
	Partition    *Partition
	Older, Newer *Window // in its partition
	Opener       event.Point
	Due          time.Duration // the opener's
	Start        uint64        // the partition's Rows before the opener
	Instance     int           // where it is, or where it is going
	ID           uint32        // dense, and given to another window some time after this one has closed

	// Covers may be set by Place. The windows that open in so many more rows of
	// the partition may then join this one, unseen by the scheduler. This window
	// stands for them all until the last has closed, and they move with it.
	Covers uint16

	// InTransit says that the window has moved, and that its state has not yet
	// been passed to Instance. Until then it cannot move again.
	InTransit bool
}

// Positions returns the sum of the rows that each of a holder's windows holds, leaving out those in transit.
func (p *Partition) Positions(h *Holder) uint64 {
	return uint64(h.Windows-h.Arriving)*p.Rows - h.starts
}

// Holder returns an instance's share of the partition, or nil if it has none.
func (p *Partition) Holder(instance int) *Holder {
	for i := len(p.Holders) - 1; i >= 0; i-- {
		if p.Holders[i].Instance == instance {
			return &p.Holders[i]
		}
	}
	return nil
}

// Next returns the first instance after i, in turn, that is up. One must be.
func (b *Board) Next(i int) int {
	for {
		if i++; i >= len(b.Instances) {
			i = 0
		}
		if !b.Instances[i].Down {
			return i
		}
	}
}

// maxCandidates bounds the instances that one choice looks at, so that it takes no longer in a large cluster.
const maxCandidates = 16

// candidates ranges over some instances that are up, and wanted if that is not nil. They take turns to come first.
func (b *Board) candidates(cursor *int, wanted func(int) bool) iter.Seq[int] {
	return func(yield func(int) bool) {
		n := len(b.Instances)
		i := *cursor
		for seen, up := 0, 0; seen < n && up < maxCandidates; seen++ {
			if !b.Instances[i].Down && (wanted == nil || wanted(i)) {
				if up++; !yield(i) {
					return
				}
			}
			if i++; i == n {
				i = 0
			}
		}
		if i == *cursor {
			i = (i + 1) % n
		}
		*cursor = i
	}
}

// longest returns the seconds for which a rule's window can stay open, as far as that is known.
func (b *Board) longest(rule int) float64 {
	if within := b.Rules[rule].Within; within > 0 && b.Speed > 0 {
		return seconds(within) / b.Speed
	}
	return math.Inf(1)
}

// lasted returns the seconds for which a window was open. A deadline may be noticed late.
func (b *Board) lasted(w *Window, now time.Duration) float64 {
	return min(seconds(max(now-w.Due, 0)), b.longest(w.Partition.Rule))
}

// firstScope guesses how long a rule's windows last, while the first is still open at some age.
func (b *Board) firstScope(rule int, age time.Duration) float64 {
	return min(2*seconds(age), b.longest(rule))
}

// Add puts a new window on its Instance.
func (b *Board) Add(w *Window) {
	p := w.Partition
	w.Older, w.Newer = p.Newest, nil
	if p.Newest == nil {
		p.Oldest = w
	} else {
		p.Newest.Newer = w
	}
	p.Newest = w
	p.Windows++
	b.Open++
	b.hold(w)
}

// Remove takes a window off the board.
func (b *Board) Remove(w *Window) {
	p := w.Partition
	if w.Older == nil {
		p.Oldest = w.Newer
	} else {
		w.Older.Newer = w.Newer
	}
	if w.Newer == nil {
		p.Newest = w.Older
	} else {
		w.Newer.Older = w.Older
	}
	w.Older, w.Newer = nil, nil
	p.Windows--
	b.Open--
	b.release(w)
}

// Reassign puts an open window on another instance.
func (b *Board) Reassign(w *Window, instance int) {
	b.release(w)
	w.Instance = instance
	b.hold(w)
}

// SetInTransit starts or ends an open window's way to its Instance.
func (b *Board) SetInTransit(w *Window, inTransit bool) {
	h := w.Partition.Holder(w.Instance)
	h.count(w, -1)
	w.InTransit = inTransit
	h.count(w, 1)
}

// count adds a window to the holder's sums, or with a sign of -1 takes it out.
func (h *Holder) count(w *Window, sign int) {
	if h.Windows += sign; w.InTransit {
		h.Arriving += sign
	} else {
		h.starts += uint64(sign) * w.Start
	}
}

func (b *Board) hold(w *Window) {
	p := w.Partition
	h := p.Holder(w.Instance)
	if h == nil {
		p.Holders = append(p.Holders, Holder{Instance: w.Instance})
		h = &p.Holders[len(p.Holders)-1]
	}
	h.count(w, 1)
	b.Instances[w.Instance].Windows++
}

func (b *Board) release(w *Window) {
	p := w.Partition
	h := p.Holder(w.Instance)
	if h.count(w, -1); h.Windows == 0 {
		p.Holders = slices.DeleteFunc(p.Holders, func(h Holder) bool { return h.Windows == 0 })
	}
	b.Instances[w.Instance].Windows--
}
