package sequence

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/pack"
)

// Selector implements match.Selector. It applies the two clauses that thin a rule's matches.
type Selector struct {
	plan   *rule.Plan
	form   *rule.Sequence
	report match.Report

	kept    map[string]kept // by partition
	bytes   int64
	sweepAt int
	key     []byte

	eventTime int64 // some event was at or after this time
}

// kept is what a partition's last kept match leaves behind.
type kept struct {
	last    uint64 // SKIP PAST LAST ROW: the Seq of its last row
	expires int64  // from this time on it drops no match
}

const keptBytes = 64

// NewSelector returns a selector that has seen no match.
func NewSelector(plan *rule.Plan, report match.Report) *Selector {
	return &Selector{plan: plan, form: plan.Form.(*rule.Sequence), report: report, kept: map[string]kept{}, eventTime: math.MinInt64}
}

// Take implements match.Selector.
func (s *Selector) Take(r *match.Result, now int64) error {
	sequence, width, extra := s.form, s.plan.Outputs(), 0
	if sequence.SkipPastLast {
		extra = 2
	}
	if len(r.Values) != width+extra {
		return fmt.Errorf("rule %s: a result has %d values, not %d", s.plan.Name, len(r.Values), width+extra)
	}
	if sequence.SkipPastLast || sequence.Suppress > 0 {
		if r.At.Seq != 0 {
			s.eventTime = now
		} else { // a deadline decided it, so the only event known is its opener
			s.eventTime = max(s.eventTime, now-s.plan.Within)
		}
		s.key = expr.AppendKey(s.key[:0], s.plan.OutputKey(r.Values)...)
		before, known := s.kept[string(s.key)]
		if known && (r.Opener <= before.last || sequence.Suppress > 0 && now < before.expires) {
			return nil
		}
		s.put(string(s.key), s.leftBy(r.Values[width:], now))
	}
	s.report(r.Opener, r.Ordinal, r.Values[:width])
	return nil
}

// leftBy returns what a match leaves behind. For SKIP PAST LAST ROW, last has the Seq and time of its last row.
func (s *Selector) leftBy(last []event.Value, now int64) kept {
	switch {
	case s.form.Suppress > 0:
		return kept{expires: match.Later(now, s.form.Suppress)}
	case s.plan.Within > 0:
		// A window that opened by the last row is decided by that row's deadline.
		return kept{last: uint64(last[0].Int()), expires: match.Later(match.Later(last[1].Int(), s.plan.Within), 1)}
	}
	return kept{last: uint64(last[0].Int()), expires: math.MaxInt64}
}

func (s *Selector) put(key string, k kept) {
	if _, known := s.kept[key]; !known {
		s.bytes += keptBytes + int64(len(key))
	}
	s.kept[key] = k
}

// Flush implements match.Selector. Take holds nothing back.
func (s *Selector) Flush() error { return nil }

// Advance implements match.Selector. It sweeps when the keys have doubled.
func (s *Selector) Advance(now int64) {
	if len(s.kept) <= s.sweepAt {
		return
	}
	for key, k := range s.kept {
		// What the end of input decides has the last event's time, which a mark may
		// have passed. So SUPPRESS forgets only by the times of events.
		if k.expires <= now && (s.form.Suppress == 0 || k.expires <= s.eventTime) {
			delete(s.kept, key)
			s.bytes -= keptBytes + int64(len(key))
		}
	}
	s.sweepAt = 2 * len(s.kept)
}

// Memory implements match.Selector.
func (s *Selector) Memory() int64 { return s.bytes }

// Counts implements match.Selector. It evaluates no expression.
func (s *Selector) Counts() expr.Counts { return expr.Counts{} }

// Save implements match.Selector.
func (s *Selector) Save() (state []byte) {
	for _, key := range slices.Sorted(maps.Keys(s.kept)) {
		k := s.kept[key]
		state = pack.AppendInt(pack.AppendUint(pack.AppendBytes(state, key), k.last), k.expires)
	}
	return state
}

// Load implements match.Selector.
func (s *Selector) Load(state []byte) error {
	c := pack.Cursor{Rest: string(state)}
	for c.Rest != "" {
		s.put(c.Bytes(), kept{last: uint64(c.Int()), expires: c.Int()})
	}
	return c.Err
}
