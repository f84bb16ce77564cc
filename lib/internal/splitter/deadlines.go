package splitter

import (
	"cmp"
	"math"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/queue"
	"github.com/cep/cep/lib/internal/schedule"
)

// deadlines finds open windows by their deadline and by their opener. Within
// a rule the two orders are the same, so each rule has a queue, and a heap
// orders the rules.
type deadlines struct {
	next    int64 // no deadline is earlier
	rules   []ruleWindows
	waiting queue.Heap[*ruleWindows]
}

type ruleWindows struct {
	queue.Queue[entry]
	within int64
	tidyAt int // the length at which stale entries are next removed
}

type entry struct {
	window   *schedule.Window
	opener   uint64
	deadline int64
}

// stale reports whether a later window has joined, or the window has closed and may be reused.
func (e entry) stale() bool { return e.window.Last != e.opener }

const never = math.MaxInt64

func newDeadlines(rules []schedule.Rule) deadlines {
	d := deadlines{next: never, rules: make([]ruleWindows, len(rules))}
	for i, r := range rules {
		d.rules[i].within = int64(r.Within)
	}
	return d
}

func (d *deadlines) add(w *schedule.Window, opener event.Point) {
	r := &d.rules[w.Partition.Rule]
	deadline := opener.Time + r.within
	if deadline <= opener.Time {
		deadline = never // there is none, or it is past the end of time
	}
	r.Push(entry{w, opener.Seq, deadline})
	switch {
	case r.Len() == 1:
		d.waiting.Push(r)
	case r.Len() > r.tidyAt:
		r.DeleteFunc(entry.stale)
		r.tidyAt = 2*r.Len() + 1024
		d.waiting.Sink(slices.Index(d.waiting, r))
	}
	d.next = min(d.next, deadline)
}

// pop returns a window whose deadline is up to t, earliest first, or nil.
func (d *deadlines) pop(t int64) (*schedule.Window, int64) {
	for len(d.waiting) > 0 {
		r := d.waiting[0]
		e := *r.Front()
		if d.next = e.deadline; e.deadline > t || e.deadline == never {
			return nil, 0
		}
		if r.Drop(1); r.Len() == 0 {
			d.waiting.Pop()
		} else {
			d.waiting.Sink(0)
		}
		if !e.stale() {
			return e.window, e.deadline
		}
	}
	d.next = never
	return nil, 0
}

// find returns the rule's open window with that opener, or nil.
func (d *deadlines) find(rule int, opener uint64) *schedule.Window {
	entries := d.rules[rule].Items()
	i, found := slices.BinarySearchFunc(entries, opener, func(e entry, seq uint64) int { return cmp.Compare(e.opener, seq) })
	if !found || entries[i].stale() {
		return nil
	}
	return entries[i].window
}

func (r *ruleWindows) Before(other *ruleWindows) bool {
	return r.Front().deadline < other.Front().deadline
}
