package window

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
)

// closer follows single windows, for the rules in which an event can close one: by UNTIL, or as the nth.
type closer struct {
	tracker *tracker
	events  int64      // or 0
	until   *rule.Test // or nil, also if only an operator can evaluate it
	test    expr.Condition

	// Open windows have dense IDs, which index these lists.
	windows []window
	free    []uint32
	ages    rings    // the windows of each partition
	oldest  []uint32 // by partition: the head of its ring, or none

	// If UNTIL has an equality, a bucket holds the windows of a partition whose openers
	// have the same value for it. Its key is the partition's ID and that value, and its link the oldest window.
	buckets  table[struct{}]
	peers    rings    // the windows of each bucket
	bucketOf []uint32 // by window; none if the value is NULL, which equals nothing
	encoded  []byte

	// If test reads the opener, each window has its time and its sent slots here.
	openers   []event.Value
	width     int
	textBytes int64

	// env has counts of its own, which nobody reads: the matcher tests UNTIL again, and counts.
	env     expr.Env
	history expr.List
	opener  expr.Row
	closes  []uint64
}

type window struct {
	opener uint64
	end    int64 // its deadline, or the number of its last row
}

// rings links windows, by ID, into circular lists that go from the oldest to the newest.
type rings []struct{ older, newer uint32 }

// add puts a window at the end of the ring whose oldest is *head.
func (r *rings) add(head *uint32, w uint32) {
	*r = reach(*r, int(w)+1)
	links := *r
	if *head == none {
		*head, links[w].older = w, w
	}
	newest := links[*head].older
	links[w].older, links[w].newer = newest, *head
	links[newest].newer, links[*head].older = w, w
}

func (r rings) remove(head *uint32, w uint32) {
	older, newer := r[w].older, r[w].newer
	r[older].newer, r[newer].older = newer, older
	if newer == w {
		*head = none
	} else if *head == w {
		*head = newer
	}
}

// each visits the windows of a ring, oldest first. A visit may remove its own window.
func (r rings) each(head uint32, visit func(w uint32)) {
	if head == none {
		return
	}
	for w, newest := head, r[head].older; ; {
		next := r[w].newer
		if visit(w); w == newest {
			return
		}
		w = next
	}
}

// reach returns the list with at least that length.
func reach[S ~[]E, E any](list S, length int) S {
	return append(list, make(S, max(length-len(list), 0))...)
}

func newCloser(t *tracker) *closer {
	until, events := t.plan.Form.ClosedBy()
	c := &closer{tracker: t, events: events, history: make(expr.List, 1)}
	c.env = expr.Env{Row: &t.row, History: &c.history, Zone: t.env.Zone}
	if until != nil && !until.Calls {
		if c.until, c.test = until, until.Residual; until.Equality != nil {
			c.test = until.Equality.Rest
		}
	}
	if c.until == nil && c.events == 0 {
		return nil
	}
	if c.test != nil {
		c.width = 1 + t.plan.Sent
	}
	return c
}

func (c *closer) hasBuckets() bool { return c.until != nil && c.until.Equality != nil }

// prepare takes note of a new partition.
func (c *closer) prepare(partition uint32) {
	c.oldest = reach(c.oldest, int(partition)+1)
	if c.oldest[partition] = none; c.events > 0 {
		c.tracker.at(partition).latest = 0
	}
}

func (c *closer) bytes() int64 {
	const id = 4
	each := int64(unsafe.Sizeof(window{})) + 2*id + int64(c.width)*int64(unsafe.Sizeof(event.Value{}))
	if c.hasBuckets() {
		each += 3 * id
	}
	return int64(len(c.windows)-len(c.free))*each + int64(c.tracker.live)*id + c.buckets.bytes() + c.textBytes
}

// expire forgets the windows whose deadline has passed.
func (c *closer) expire(partition uint32, now int64) {
	if c.events == 0 {
		c.closes = c.closes[:0]
		c.closeEnded(partition, now)
	}
}

// closeEnded closes the windows that end by then.
func (c *closer) closeEnded(partition uint32, then int64) {
	for w := c.oldest[partition]; w != none && c.windows[w].end <= then; w = c.oldest[partition] {
		c.close(partition, w)
	}
}

func (c *closer) close(partition, w uint32) {
	c.closes, c.free = append(c.closes, c.windows[w].opener), append(c.free, w)
	c.ages.remove(&c.oldest[partition], w)
	if c.hasBuckets() && c.bucketOf[w] != none {
		head := &c.buckets.entries[c.bucketOf[w]].link
		if c.peers.remove(head, w); *head == none {
			c.buckets.remove(c.bucketOf[w])
		}
	}
	for i := range c.openerOf(w) {
		c.textBytes += expr.Keep(&c.openerOf(w)[i], event.Value{})
	}
}

func (c *closer) openerOf(w uint32) []event.Value { return c.openers[int(w)*c.width:][:c.width] }

// offer gives the tracker's row to its partition, and returns the openers of the windows that it closes.
func (c *closer) offer(partition uint32, opens bool) []uint64 {
	c.closes = c.closes[:0]
	t := c.tracker
	if c.until != nil && t.row.Satisfies&expr.Until != 0 {
		c.closeUntil(partition)
	}
	p := t.at(partition)
	end := p.latest
	if c.events > 0 {
		p.latest++
		end = match.Later(p.latest, c.events-1)
	}
	if opens {
		var value event.Value
		if c.hasBuckets() {
			c.history[0].Row = &t.row
			value = c.until.Equality.History(&c.env)
		}
		c.open(partition, end, &t.row, value)
	}
	if c.events > 0 {
		c.closeEnded(partition, p.latest)
		slices.Sort(c.closes)
	}
	if len(c.closes) == 0 {
		return nil
	}
	return c.closes
}

func (c *closer) closeUntil(partition uint32) {
	candidates, head := c.ages, c.oldest[partition]
	if c.hasBuckets() {
		k := c.bucketKey(partition, c.until.Equality.Row(&c.env))
		bucket := c.buckets.find(&k)
		if bucket == none {
			return
		}
		candidates, head = c.peers, c.buckets.entries[bucket].link
	}
	c.history[0].Row = &c.opener
	candidates.each(head, func(w uint32) {
		if c.test != nil {
			kept := c.openerOf(w)
			c.opener.Seq, c.opener.Time, c.opener.Values = c.windows[w].opener, kept[0].Int(), kept[1:]
		}
		if c.test == nil || c.test(&c.env) {
			c.close(partition, w)
		}
	})
}

// bucketPrefix is the length of the partition's ID in a bucket's key.
const bucketPrefix = 4

func (c *closer) bucketKey(partition uint32, value event.Value) key {
	c.encoded = expr.AppendCanonical(binary.LittleEndian.AppendUint32(c.encoded[:0], partition), value)
	return keyOf(c.encoded)
}

// open adds the newest window of a partition. value is the opener's side of UNTIL's equality.
func (c *closer) open(partition uint32, end int64, opener *expr.Row, value event.Value) {
	w := uint32(len(c.windows))
	if last := len(c.free) - 1; last >= 0 {
		w, c.free = c.free[last], c.free[:last]
	} else {
		c.windows, c.openers = append(c.windows, window{}), reach(c.openers, int(w+1)*c.width)
	}
	c.windows[w] = window{opener.Seq, end}
	c.ages.add(&c.oldest[partition], w)
	if kept := c.openerOf(w); c.test != nil {
		kept[0] = event.Time(opener.Time)
		c.textBytes += expr.KeepAll(kept[1:], opener.Values[:c.width-1])
	}
	if !c.hasBuckets() {
		return
	}
	c.bucketOf = reach(c.bucketOf, int(w)+1)
	if c.bucketOf[w] = none; value.IsNull() {
		return
	}
	k := c.bucketKey(partition, value)
	bucket := c.buckets.find(&k)
	if bucket == none {
		bucket = c.buckets.add(&k)
		c.buckets.entries[bucket].link = none
	}
	c.bucketOf[w] = bucket
	c.peers.add(&c.buckets.entries[bucket].link, w)
}
