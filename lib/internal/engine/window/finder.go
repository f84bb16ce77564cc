// Package window turns events into the rows that rules see, and finds where
// their windows open and close. It is the one serial stage of a pipeline, so
// it does as little as it can for each event. It has no clock and no I/O.
package window

import (
	"math"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
)

// Options describe the stream.
type Options struct {
	Zone     *time.Location
	Fields   []string // the header's, or nil
	OpenFrom uint64   // earlier events are only looked back at: they open nothing and are not counted
}

// Finder finds the windows of a set of rules in one stream.
type Finder struct {
	trackers  []*tracker
	fields    *fields
	dispatch  *dispatch   // or nil
	prefilter []fieldTest // or nil
	openFrom  uint64

	uses    []match.Use
	keyless *tracker // a rule that has found no key in the event on offer, which is counted once for all rules
	unswept int      // events since the last sweep
}

// sweepEvery is how many events may pass, for each rule, before partitions whose windows have ended are freed.
const sweepEvery = 32

// NewFinder returns a Finder, or an error if a rule names a field that the header lacks.
func NewFinder(rules *rule.Set, o Options) (*Finder, error) {
	if err := checkHeader(rules.Fields, o.Fields); err != nil {
		return nil, err
	}
	f := &Finder{fields: newFields(rules.Fields), openFrom: o.OpenFrom, prefilter: newPrefilter(rules.Plans)}
	f.uses = make([]match.Use, 0, len(rules.Plans))
	for i, plan := range rules.Plans {
		f.trackers = append(f.trackers, newTracker(f, i, plan, o.Zone))
	}
	if dispatches(rules.Plans) {
		f.dispatch = newDispatch(f.trackers)
	}
	return f, nil
}

// Offer takes the stream's next event, and returns its uses in the order of
// the rules. They are good until the next Offer. An event that opens nothing,
// and that no open window can use, has none. The error is a broken ORDER BY.
func (f *Finder) Offer(e *event.Event) (uses []match.Use, err error) {
	if f.unswept++; f.unswept > sweepEvery*len(f.trackers) {
		f.Advance(e.Time)
	}
	f.fields.show(e)
	f.uses = f.uses[:0]
	switch {
	case e.Seq < f.openFrom:
		return nil, f.lookAt(e)
	case f.dispatch != nil:
		err = f.dispatch.offer(f, e)
	default:
		for i := 0; i < len(f.trackers) && err == nil; i++ {
			err = f.trackers[i].offer(e)
		}
	}
	if f.keyless != nil {
		f.keyless.keyless++
		f.keyless = nil
	}
	return f.uses, err
}

func (f *Finder) nextUse() *match.Use {
	f.uses = f.uses[:len(f.uses)+1]
	return &f.uses[len(f.uses)-1]
}

// lookAt shows an event from before OpenFrom to the rules that look back.
func (f *Finder) lookAt(e *event.Event) error {
	for _, t := range f.trackers {
		if t.in.Depth > 0 && t.admit(e) {
			if _, err := t.remember(); err != nil {
				return err
			}
		}
		t.env.Counts = expr.Counts{}
	}
	f.keyless = nil
	return nil
}

// Advance says that no later event has a time before now.
func (f *Finder) Advance(now int64) {
	f.unswept = 0
	for _, t := range f.trackers {
		t.sweep(now)
	}
}

// Ended says that no window of an open-ended rule's partition with an opener up to through is still open.
func (f *Finder) Ended(rule int, partition uint32, through uint64) {
	t := f.trackers[rule]
	if !t.plan.OpenEnded || !t.has(partition) {
		return
	}
	if p := t.at(partition); p.latest != noWindow && uint64(p.latest) <= through {
		p.latest = noWindow
		t.release(partition)
	}
}

// LookBack returns the least Seq from which events must be offered again for
// all later rows to come out the same, or MaxUint64 if none need be.
func (f *Finder) LookBack() uint64 {
	least := uint64(math.MaxUint64)
	for _, t := range f.trackers {
		for i := range t.pasts {
			least = min(least, t.pasts[i].oldest())
		}
	}
	return least
}

// Partitions returns how many partitions hold something, over all rules.
func (f *Finder) Partitions() (count int) {
	for _, t := range f.trackers {
		count += t.live
	}
	return count
}

// Counts returns, by name, how many events had a NULL key, and how many operations had no answer.
func (f *Finder) Counts() map[string]uint64 {
	counts := map[string]uint64{}
	for _, t := range f.trackers {
		counts["null_key"] += t.keyless
		for name, count := range t.env.Counts.Map() {
			counts[name] += count
		}
	}
	return counts
}

// Missing names the fields that rules read and that no event has had, and reports whether there has been any event.
func (f *Finder) Missing() (warnings []string, begun bool) {
	return f.fields.warnings(), f.fields.now.shape != nil
}

// OpenFrom returns that of the Options.
func (f *Finder) OpenFrom() uint64 { return f.openFrom }
