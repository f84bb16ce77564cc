package sequence

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/loan"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/pack"
)

// Selector implements match.Selector. It applies the two clauses that thin a rule's matches.
type Selector struct {
	plan   *rule.Plan
	form   *rule.Sequence
	env    expr.Env
	report match.Report

	kept    map[string]kept // by partition
	bytes   int64
	sweepAt int
	key     []byte
	values  []event.Value

	eventTime int64 // the stream is known to have an event at or after this time
}

// kept is what a partition's last kept match leaves behind.
type kept struct {
	last    uint64 // SKIP PAST LAST ROW: the Seq of its last row
	expires int64  // from this time on, no match is dropped because of it
}

const keptBytes = 64

// NewSelector returns a selector that has seen no match.
func NewSelector(plan *rule.Plan, zone *time.Location, report match.Report) *Selector {
	return &Selector{
		plan: plan, form: plan.Form.(*rule.Sequence), env: expr.Env{Zone: zone}, report: report,
		kept: map[string]kept{}, eventTime: math.MinInt64,
	}
}

// Take implements match.Selector.
func (s *Selector) Take(r *match.Result, now int64) error {
	lent, width, extra := r.Ticket.Text != "", s.plan.Outputs(), 0
	if lent {
		width = len(s.plan.Intake.Keys)
	}
	if s.form.SkipPastLast {
		extra = 2
	}
	if len(r.Values) != width+extra {
		return fmt.Errorf("rule %s: a result has %d values, not %d", s.plan.Name, len(r.Values), width+extra)
	}
	values, key := r.Values[:width], r.Values[:width]
	if !lent {
		key = s.plan.OutputKey(values)
	}
	if (s.form.SkipPastLast || s.form.Suppress > 0) && s.drops(r, key, r.Values[width:], now) {
		return nil
	}
	if lent {
		if err := s.measure(r.Ticket); err != nil {
			return fmt.Errorf("rule %s: %w", s.plan.Name, err)
		}
		values = s.values
	}
	s.report(r.Opener, r.Ordinal, values)
	return nil
}

// drops reports whether an earlier match of the key drops this one. If not, it notes what this one leaves behind.
func (s *Selector) drops(r *match.Result, key, last []event.Value, now int64) bool {
	if r.At.Seq != 0 {
		s.eventTime = now
	} else { // a deadline decided the match, so the only event known is its opener
		s.eventTime = max(s.eventTime, now-s.plan.Within)
	}
	s.key = expr.AppendKey(s.key[:0], key...)
	before, known := s.kept[string(s.key)]
	if known && (r.Opener <= before.last || s.form.Suppress > 0 && now < before.expires) {
		return true
	}
	s.put(string(s.key), s.leftBy(last, now))
	return false
}

// measure works out the output of a match from its lent rows, into s.values.
func (s *Selector) measure(ticket loan.Ticket) error {
	claim, err := ticket.Redeem()
	if err != nil {
		return err
	}
	var rows expr.List
	for _, part := range claim {
		if part.Label < 0 || part.Label >= len(s.form.Names) {
			return errors.New("a lent row is taken by a step that the rule lacks")
		}
		taken, err := part.Rows(s.plan.Sent)
		if err != nil {
			return err
		}
		rows = slices.Grow(rows, len(taken)+len(claim))
		for i := range taken {
			rows = append(rows, expr.Taken{Row: &taken[i], Label: part.Label})
		}
	}
	s.env.History = &rows
	s.values = s.plan.AppendOutput(s.values[:0], &s.env, rows[0].Row)
	s.env = expr.Env{Zone: s.env.Zone, Counts: s.env.Counts, Err: s.env.Err} // so that it keeps no row alive
	return s.env.Err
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

// Burden implements match.Selector.
func (s *Selector) Burden() (what, advice string) {
	switch what = fmt.Sprintf("the %d keys that it remembers for ", len(s.kept)); {
	case s.form.Suppress > 0:
		return what + "SUPPRESS", "shorten SUPPRESS"
	case s.plan.Within > 0:
		return what + "AFTER MATCH SKIP", "shorten WITHIN"
	}
	return what + "AFTER MATCH SKIP", "give WITHIN a duration, after which a key is forgotten"
}

// Counts implements match.Selector. They are those of the matches that it has measured itself.
func (s *Selector) Counts() expr.Counts { return s.env.Counts }

// Save implements match.Selector. The state is key, last and expires, for each key in turn.
func (s *Selector) Save(b []byte) []byte {
	for _, key := range slices.Sorted(maps.Keys(s.kept)) {
		k := s.kept[key]
		b = pack.AppendInt(pack.AppendUint(pack.AppendBytes(b, key), k.last), k.expires)
	}
	return b
}

// Load implements match.Selector.
func (s *Selector) Load(c *pack.Cursor, grown func()) {
	for ; c.Rest != ""; grown() {
		s.put(strings.Clone(c.Bytes()), kept{last: uint64(c.Int()), expires: c.Int()})
	}
}
