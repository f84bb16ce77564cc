package splitter

import (
	"cmp"
	"math"
	"slices"

	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/policy/schedule"
	"github.com/cep/cep/lib/internal/queue"
)

// deadlines finds open windows by their deadline and by their opener. Within
// a rule the two orders are the same, so each rule has a queue, and a heap
// orders the rules.
type deadlines struct {
	next    int64 // no deadline is earlier
	rules   []ruleWindows
	waiting queue.Heap[*ruleWindows]

	// extended has the windows that have passed their own deadline, and stay for those that joined them.
	extended queue.Heap[entry]
}

type ruleWindows struct {
	queue.Queue[entry]
	within int64
	tidyAt int // the length at which stale entries are next removed
}

type entry struct {
	window    *schedule.Window
	partition *schedule.Partition
	opener    uint64
	deadline  int64
}

// stale reports whether the window has closed. It may since have been reused.
func (e entry) stale() bool {
	return e.window.Last.Seq == 0 || e.window.Opener.Seq != e.opener || e.window.Partition != e.partition
}

func (e entry) Before(other entry) bool { return e.deadline < other.deadline }

const never = math.MaxInt64

func newDeadlines(rules []schedule.Rule) deadlines {
	d := deadlines{next: never, rules: make([]ruleWindows, len(rules))}
	for i, r := range rules {
		d.rules[i].within = int64(r.Within)
	}
	return d
}

// of returns the deadline of the latest window that w stands for.
func (d *deadlines) of(w *schedule.Window) int64 {
	if within := d.rules[w.Partition.Rule].within; within > 0 {
		return match.Later(w.Last.Time, within)
	}
	return never
}

func (d *deadlines) add(w *schedule.Window) {
	r, deadline := &d.rules[w.Partition.Rule], d.of(w)
	r.Push(entry{w, w.Partition, w.Opener.Seq, deadline})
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
	for {
		e, due := d.take(t)
		if !due {
			return nil, 0
		} else if e.stale() {
			continue
		}
		passed := e.deadline
		if e.deadline = d.of(e.window); e.deadline == passed {
			return e.window, passed
		}
		d.extended.Push(e)
	}
}

// take removes the earliest entry, if it is due by t.
func (d *deadlines) take(t int64) (e entry, due bool) {
	own, extended := int64(never), int64(never)
	if len(d.waiting) > 0 {
		own = d.waiting[0].Front().deadline
	}
	if len(d.extended) > 0 {
		extended = d.extended[0].deadline
	}
	if d.next = min(own, extended); d.next > t || d.next == never {
		return e, false
	} else if extended < own {
		return d.extended.Pop(), true
	}
	r := d.waiting[0]
	e = *r.Front()
	if r.Drop(1); r.Len() == 0 {
		d.waiting.Pop()
	} else {
		d.waiting.Sink(0)
	}
	return e, true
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
