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
// orders the rules. A window that closes early stays listed for a while.
type deadlines struct {
	records *records
	next    int64 // no deadline is earlier
	rules   []ruleWindows
	waiting queue.Heap[*ruleWindows]

	// extended has the windows that have passed their own deadline, and stay for those that joined them.
	extended queue.Heap[extension]
}

type ruleWindows struct {
	queue.Queue[uint32] // IDs

	within int64
	first  int64 // the deadline of the window at the front
	tidyAt int   // the length at which closed windows are next taken out
}

func (r *ruleWindows) Before(other *ruleWindows) bool { return r.first < other.first }

// deadline returns that of a window which opens at a time.
func (r *ruleWindows) deadline(opened int64) int64 {
	if r.within > 0 {
		return match.Later(opened, r.within)
	}
	return never
}

type extension struct {
	window   *record
	deadline int64
}

func (e extension) Before(other extension) bool { return e.deadline < other.deadline }

const never = math.MaxInt64

func newDeadlines(rules []schedule.Rule, records *records) deadlines {
	d := deadlines{records: records, next: never, rules: make([]ruleWindows, len(rules))}
	for i, r := range rules {
		d.rules[i].within = int64(r.Within)
	}
	return d
}

func (d *deadlines) add(w *record) {
	r := &d.rules[w.Partition.Rule]
	r.Push(w.ID)
	switch w.listed = true; {
	case r.Len() == 1:
		r.first = w.closes.Time
		d.waiting.Push(r)
	case r.Len() > r.tidyAt:
		d.tidy(r)
	}
	d.next = min(d.next, w.closes.Time)
}

// tidy takes the closed windows out of a queue that has an open one.
func (d *deadlines) tidy(r *ruleWindows) {
	r.DeleteFunc(func(id uint32) bool {
		w := d.records.at(id)
		if w.phase != open {
			d.records.unlist(w)
		}
		return w.phase != open
	})
	r.tidyAt = r.Len() + r.Len()/2 + 64
	d.reorder(r, slices.Index(d.waiting, r))
}

// reorder follows a change at the front of the queue that is at index i of the heap.
func (d *deadlines) reorder(r *ruleWindows, i int) {
	r.first = r.deadline(d.records.at(*r.Front()).Opener.Time)
	d.waiting.Sink(i)
}

// pop returns an open window whose deadline is up to t, earliest first, or nil.
func (d *deadlines) pop(t int64) *record {
	for {
		w, passed := d.take(t)
		switch {
		case w == nil:
			return nil
		case w.phase != open:
			d.records.unlist(w)
		case w.closes.Time == passed:
			d.records.unlist(w)
			return w
		default:
			d.extended.Push(extension{w, w.closes.Time})
		}
	}
}

// take removes the window that is listed for the earliest time, if that is up to t, and returns the time too.
func (d *deadlines) take(t int64) (*record, int64) {
	own, extended := int64(never), int64(never)
	if len(d.waiting) > 0 {
		own = d.waiting[0].first
	}
	if len(d.extended) > 0 {
		extended = d.extended[0].deadline
	}
	if d.next = min(own, extended); d.next > t || d.next == never {
		return nil, 0
	} else if extended < own {
		return d.extended.Pop().window, extended
	}
	r := d.waiting[0]
	w := d.records.at(*r.Front())
	if r.Drop(1); r.Len() == 0 {
		d.waiting.Pop()
	} else {
		d.reorder(r, 0)
	}
	return w, own
}

// find returns the rule's open window with that opener, or nil.
func (d *deadlines) find(rule int, opener uint64) *record {
	ids := d.rules[rule].Items()
	i, found := slices.BinarySearchFunc(ids, opener, func(id uint32, seq uint64) int { return cmp.Compare(d.records.at(id).Opener.Seq, seq) })
	if !found || d.records.at(ids[i]).phase != open {
		return nil
	}
	return d.records.at(ids[i])
}
