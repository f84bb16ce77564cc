package window

import (
	"slices"
	"unsafe"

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

	// waiting has the open windows that UNTIL can close, oldest first.
	// Without an equality, all of a partition's are under the zero Key.
	waiting map[bucket][]*window

	// env has counts of its own, which nobody reads: the matcher tests UNTIL again, and counts.
	env    expr.Env
	opener expr.List
	closes []uint64
}

type bucket struct {
	partition uint32
	key       expr.Key
}

type window struct {
	opener uint64
	end    int64     // its deadline, or the number of its last row
	row    *expr.Row // the opener, if test reads it
	key    expr.Key
	waits  bool
	closed bool
}

// windows are those of a partition, oldest first. Closed ones may linger behind an open one.
type windows struct {
	list []*window
	open int
	rows int64
}

const windowBytes = int64(unsafe.Sizeof(window{})) + 16 + entryBytes

func newCloser(t *tracker) *closer {
	until, events := t.plan.Form.ClosedBy()
	c := &closer{tracker: t, events: events, waiting: map[bucket][]*window{}, opener: make(expr.List, 1)}
	c.env = expr.Env{Row: &t.row, History: &c.opener, Zone: t.env.Zone}
	if until != nil && !until.Calls {
		if c.until, c.test = until, until.Residual; until.Equality != nil {
			c.test = until.Equality.Rest
		}
	}
	if c.until == nil && c.events == 0 {
		return nil
	}
	return c
}

// expire forgets the windows whose deadline has passed.
func (c *closer) expire(p *partition, now int64) {
	if c.events == 0 {
		c.closes = c.closes[:0]
		c.trim(p, now)
	}
}

// trim closes the windows that end by then, and drops closed ones from the list.
func (c *closer) trim(p *partition, then int64) {
	list := p.windows.list
	for ; len(list) > 0 && (list[0].closed || list[0].end <= then); list[0], list = nil, list[1:] {
		w := list[0]
		if w.closed {
			continue
		}
		if b := (bucket{p.id, w.key}); w.waits {
			c.waiting[b][0] = nil // the oldest of a partition is the oldest of its bucket
			c.store(b, c.waiting[b][1:])
		}
		c.close(p, w)
	}
	if len(list) > 2*p.windows.open+8 {
		list = slices.DeleteFunc(list, func(w *window) bool { return w.closed })
	}
	p.windows.list = list
}

func (c *closer) store(b bucket, list []*window) {
	if len(list) == 0 {
		delete(c.waiting, b)
	} else {
		c.waiting[bucket{b.partition, list[0].key}] = list // b's key may point into a frame
	}
}

func (c *closer) close(p *partition, w *window) {
	c.closes = append(c.closes, w.opener)
	c.tracker.charge(p, -w.size())
	w.closed, w.row = true, nil
	p.windows.open--
}

func (w *window) size() int64 {
	if w.row != nil {
		return windowBytes + w.key.Size() + w.row.Size()
	}
	return windowBytes + w.key.Size()
}

// offer gives the tracker's row to its partition, and returns the openers of the windows that it closes.
func (c *closer) offer(p *partition, opens bool) []uint64 {
	c.closes = c.closes[:0]
	p.windows.rows++
	if c.until != nil && c.tracker.row.Satisfies&expr.Until != 0 {
		c.closeUntil(p)
	}
	if opens {
		c.open(p)
	}
	if c.events > 0 {
		c.trim(p, p.windows.rows)
		slices.Sort(c.closes)
	}
	if len(c.closes) == 0 {
		return nil
	}
	return c.closes
}

func (c *closer) closeUntil(p *partition) {
	b := bucket{partition: p.id}
	if c.until.Equality != nil {
		b.key = expr.KeyOf(c.until.Equality.Row(&c.env))
	}
	list := c.waiting[b]
	rest := slices.DeleteFunc(list, func(w *window) bool {
		if c.opener[0].Row = w.row; c.test == nil || c.test(&c.env) {
			c.close(p, w)
		}
		return w.closed
	})
	if len(rest) < len(list) {
		c.store(b, rest)
	}
}

func (c *closer) open(p *partition) {
	t := c.tracker
	w := &window{opener: t.row.Seq, end: p.deadline, waits: c.until != nil}
	if c.events > 0 {
		w.end = match.Later(p.windows.rows, c.events-1)
	}
	if w.waits && c.until.Equality != nil {
		c.opener[0].Row = &t.row
		v := c.until.Equality.History(&c.env)
		w.key, w.waits = expr.KeyOf(v).Clone(), !v.IsNull()
	}
	if b := (bucket{p.id, w.key}); w.waits {
		if c.test != nil {
			w.row = (&expr.Row{Seq: t.row.Seq, Time: t.row.Time, Values: t.row.Values[:t.plan.Sent]}).Clone()
		}
		c.store(b, append(c.waiting[b], w))
	}
	p.windows.list = append(p.windows.list, w)
	p.windows.open++
	t.charge(p, w.size())
}
