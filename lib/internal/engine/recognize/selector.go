package recognize

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/lang/syntax"
)

// walk is how far the selector has come in one partition. One that says nothing is not kept.
type walk struct {
	skipped uint64 // windows up to this Seq are skipped
	covered uint64 // rows up to this Seq are in a match; only for WITH UNMATCHED ROWS
	matches int64  // only for MATCH_NUMBER()
	stale   int64  // after this time, no window that skipped or covered concerns is open

	// queue has the open windows, and the decided ones behind them, by opener.
	queue []queued
}

type queued struct {
	opener  uint64
	decided bool
	results [][]event.Value
}

// line is a row of output that waits for those of other partitions at the same point.
type line struct {
	opener, ordinal uint64
	values          []event.Value
}

type selector struct {
	plan   *rule.Plan
	form   *rule.Recognize
	env    expr.Env
	report match.Report

	walks     map[string]*walk
	spare     *walk
	bytes     int64
	nextSweep int64

	now    int64
	shared bool // the point is a deadline or the end, which many partitions can have
	lines  []line
	key    []byte
	values []event.Value
}

const (
	walkBytes   = mapEntryBytes + int64(unsafe.Sizeof(walk{}))
	queuedBytes = int64(unsafe.Sizeof(queued{}))
)

// NewSelector returns a selector for the results of NewMatcher's matchers.
func NewSelector(plan *rule.Plan, zone *time.Location, report match.Report) match.Selector {
	return &selector{
		plan: plan, form: plan.Form.(*rule.Recognize), env: expr.Env{Zone: zone}, report: report,
		walks: map[string]*walk{}, spare: new(walk), nextSweep: math.MinInt64,
	}
}

// Take implements match.Selector.
func (s *selector) Take(r *match.Result, now int64) error {
	key, err := keyOf(s.plan, r.Values)
	if err != nil {
		return err
	}
	s.key = expr.AppendKey(s.key[:0], key...)
	w, known := s.walks[string(s.key)]
	if !known {
		w = s.spare
	} else if r.Opener <= w.skipped {
		return nil
	}
	s.now, s.shared = now, r.At.Seq == 0 || r.At == match.AtEnd
	err = s.take(w, r.Opener, r.Values)

	switch needed := len(w.queue) > 0 || w.skipped > 0 || w.covered > 0 || w.matches > 0; {
	case needed && !known:
		s.walks[string(s.key)], s.spare = w, new(walk)
		s.bytes += walkBytes + int64(len(s.key))
	case !needed && known:
		delete(s.walks, string(s.key))
		s.bytes -= walkBytes + int64(len(s.key))
	}
	return err
}

func (s *selector) take(w *walk, opener uint64, result []event.Value) error {
	k, _ := splitHead(result)
	if k == kindOpen || len(w.queue) > 0 && w.queue[0].opener < opener {
		s.hold(w, opener, k, result)
		return nil
	}
	if err := s.apply(w, opener, result); err != nil || !k.isOutcome() {
		return err
	}
	// The windows behind this one may have waited only for it.
	done := 0
	for ; done < len(w.queue); done++ {
		next := &w.queue[done]
		passed := next.opener <= max(opener, w.skipped)
		if !passed && !next.decided {
			break
		}
		s.bytes -= next.bytes()
		for i := 0; i < len(next.results) && !passed; i++ {
			if err := s.apply(w, next.opener, next.results[i]); err != nil {
				return err
			}
		}
	}
	if clear(w.queue[:done]); done == len(w.queue) && cap(w.queue) <= poolSize {
		w.queue = w.queue[:0]
	} else {
		w.queue = w.queue[done:]
	}
	return nil
}

func (s *selector) hold(w *walk, opener uint64, k kind, result []event.Value) {
	i, found := len(w.queue), false
	if i > 0 && w.queue[i-1].opener >= opener {
		i, found = slices.BinarySearchFunc(w.queue, opener, func(q queued, opener uint64) int { return cmp.Compare(q.opener, opener) })
	}
	if !found {
		w.queue = slices.Insert(w.queue, i, queued{opener: opener})
		s.bytes += queuedBytes
	}
	q := &w.queue[i]
	if q.decided = k.isOutcome(); k != kindOpen && k != kindFailed {
		q.results = append(q.results, cloned(result))
		s.bytes += expr.Size(result)
	}
}

func (q *queued) bytes() int64 {
	size := queuedBytes
	for _, result := range q.results {
		size += expr.Size(result)
	}
	return size
}

func cloned(values []event.Value) []event.Value {
	clones := make([]event.Value, len(values))
	for i, v := range values {
		clones[i] = v.Clone()
	}
	return clones
}

// apply acts on a result of the partition's first window that is not skipped.
func (s *selector) apply(w *walk, opener uint64, result []event.Value) error {
	k, distance := splitHead(result)
	switch body := result[1:]; k {
	case kindTargetMissing:
		return s.skipError(opener, "has no row for it; skip to a variable that every match has")
	case kindTargetFirst:
		return s.skipError(opener, "starts with that row, and would be found for ever; skip to a later variable, or TO NEXT ROW")
	case kindUnmatched:
		if opener > w.covered {
			s.output(opener, 0, body)
		}
	case kindRow:
		if s.output(opener, distance, s.numbered(w, body)); distance > 0 && s.form.Rows == syntax.AllRowsWithUnmatched {
			w.covered = max(w.covered, opener+distance)
		}
	case kindMatchedWithRow:
		s.output(opener, 0, s.numbered(w, body))
		fallthrough
	case kindMatched:
		if w.stale = match.Later(s.now, s.plan.Within); distance > 0 {
			w.skipped = opener + distance
		}
		if s.form.Numbered {
			w.matches++
		}
	}
	return s.env.Err
}

func (s *selector) skipError(opener uint64, problem string) error {
	return s.form.Skip.Errorf("rule %s: AFTER MATCH SKIP cannot go to %s: the match from event %d %s", s.plan.Name, s.form.Skip.Target, opener, problem)
}

func (s *selector) numbered(w *walk, output []event.Value) []event.Value {
	if !s.form.Numbered {
		return output
	}
	s.env.MatchNumber = w.matches + 1
	s.values = s.plan.Number(s.values[:0], &s.env, output)
	return s.values
}

func (s *selector) output(opener, ordinal uint64, values []event.Value) {
	if s.shared && s.plan.Keyed {
		s.lines = append(s.lines, line{opener, ordinal, cloned(values)})
		s.bytes += expr.Size(values)
	} else {
		s.report(opener, ordinal, values)
	}
}

// Flush implements match.Selector.
func (s *selector) Flush() error {
	if len(s.lines) == 0 {
		return nil
	}
	slices.SortStableFunc(s.lines, func(a, b line) int { return cmp.Compare(a.opener, b.opener) })
	for _, l := range s.lines {
		s.report(l.opener, l.ordinal, l.values)
		s.bytes -= expr.Size(l.values)
	}
	s.lines = nil
	return nil
}

// Advance implements match.Selector. Looking once for each length of a window
// meets a partition only a few times after its last result.
func (s *selector) Advance(now int64) {
	if now < s.nextSweep || !s.forgets() || now == match.AtEnd.Time {
		return
	}
	s.nextSweep = match.Later(now, s.plan.Within)
	before := len(s.walks)
	for key, w := range s.walks {
		if len(w.queue) == 0 && w.stale < now {
			delete(s.walks, key)
			s.bytes -= walkBytes + int64(len(key))
		}
	}
	if len(s.walks) < before/4 { // a map never shrinks by itself
		s.walks = maps.Collect(maps.All(s.walks))
	}
}

// forgets reports whether time alone makes a walk needless.
func (s *selector) forgets() bool {
	return s.plan.Within > 0 && !s.form.Numbered && s.form.Reads.Next == 0 && s.form.Measures.Next == 0
}

// Memory implements match.Selector.
func (s *selector) Memory() int64 { return s.bytes }

// Counts says what the measures with MATCH_NUMBER() have lost to NULL since the selector was built.
func (s *selector) Counts() expr.Counts { return s.env.Counts }
