// Package study works out, from a trace or by simulation, what cep-model shows.
// Times are in seconds. It has no clock or I/O.
package study

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/cep/cep/lib/internal/engine/trace"
	"github.com/cep/cep/lib/internal/policy/latency"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

// Run is a trace, indexed.
type Run struct {
	*trace.Trace
	Costs *trace.Costs

	lanes   [][]*trace.Copy // by instance, in order, without replays
	stays   []stay          // in the order of their start
	windows []lifetime      // in the order of their closing
	reaches []reach         // by arrival
}

// stay is a window's time on one instance.
type stay struct {
	instance    int
	opener      uint64
	from, until time.Duration
	placed      bool // it began with the window, and not with a move
	whole       bool // it ended with the window, and before the input did
}

type lifetime struct{ closed, lasted time.Duration }

// reach is the windows that an arrival falls into, and all that are open.
type reach struct{ own, open int32 }

type windowID struct {
	rule   int
	opener uint64
}

// NewRun indexes a trace, which must have costs.
func NewRun(t *trace.Trace) (*Run, error) {
	costs, err := t.Costs()
	if err != nil {
		return nil, err
	}
	r := &Run{Trace: t, Costs: costs, lanes: make([][]*trace.Copy, t.Instances)}
	for i := range t.Copies {
		if c := &t.Copies[i]; !c.Replay {
			r.lanes[c.Instance] = append(r.lanes[c.Instance], c)
		}
	}
	r.findStays()
	r.findReaches()
	return r, nil
}

func (r *Run) start() time.Duration { return r.Arrivals[0].Due }
func (r *Run) end() time.Duration   { return r.Arrivals[len(r.Arrivals)-1].Due }

func (r *Run) findStays() {
	latest, opened := map[windowID]int{}, map[windowID]time.Duration{}
	for _, p := range r.Placements {
		id := windowID{p.Rule, p.Opener}
		before, moved := latest[id]
		if moved {
			r.stays[before].until = p.Due
		} else {
			opened[id] = p.Due
		}
		latest[id] = len(r.stays)
		r.stays = append(r.stays, stay{instance: p.Instance, opener: p.Opener, from: p.Due, until: r.end(), placed: !moved})
	}
	for _, c := range r.Closings {
		id := windowID{c.Rule, c.Opener}
		i, known := latest[id]
		if !known || c.Why == schedule.ByEnd {
			continue
		}
		lasted := max(c.Due-opened[id], 0)
		if within := r.Rules[c.Rule].Within; within > 0 && r.Speed > 0 {
			lasted = min(lasted, time.Duration(float64(within)/r.Speed)) // a deadline may be noticed late
		}
		r.stays[i].until, r.stays[i].whole = opened[id]+lasted, true
		r.windows = append(r.windows, lifetime{opened[id] + lasted, lasted})
	}
	slices.SortStableFunc(r.windows, func(a, b lifetime) int { return cmp.Compare(a.closed, b.closed) })
}

func (r *Run) findReaches() {
	own, open, closings := map[trace.PartitionID]int32{}, int32(0), r.Closings
	for i := range r.Arrivals {
		a := &r.Arrivals[i]
		for ; len(closings) > 0 && closings[0].After < a.At.Seq; closings = closings[1:] {
			if at, found := trace.Find(r.Arrivals[:i], closings[0].Opener, closings[0].Rule); found {
				own[r.Arrivals[at].PartitionID()]--
				open--
			}
		}
		id := a.PartitionID()
		r.reaches = append(r.reaches, reach{max(own[id], 0), max(open, own[id], 0)})
		if a.Opens {
			own[id]++
			open++
		}
	}
}

// between returns the indices of the items that are due from one time until before another.
func between(n int, due func(int) time.Duration, from, until time.Duration) (first, end int) {
	first = sort.Search(n, func(i int) bool { return due(i) >= from })
	return first, max(first, sort.Search(n, func(i int) bool { return due(i) >= until }))
}

func copiesBetween(lane []*trace.Copy, from, until time.Duration) []*trace.Copy {
	first, end := between(len(lane), func(i int) time.Duration { return lane[i].Due }, from, until)
	return lane[first:end]
}

// Statistics returns the paper's statistics over the whole run.
func (r *Run) Statistics(bins int) latency.Statistics {
	s := r.statistics(bins, r.start(), r.end()+1)
	if s.Scope == 0 { // no window closed
		s.Scope = (r.end() - r.start()).Seconds()
	}
	return s
}

func (r *Run) statistics(bins int, from, until time.Duration) latency.Statistics {
	monitor := latency.NewMonitor(bins, latency.Statistics{})
	for i, end := between(len(r.Arrivals), func(i int) time.Duration { return r.Arrivals[i].Due }, from, until); i < end; i++ {
		a := &r.Arrivals[i]
		monitor.Arrival(a.Type, a.Due.Seconds(), a.Opens, int(r.reaches[i].own), int(r.reaches[i].open))
	}
	for i, end := between(len(r.windows), func(i int) time.Duration { return r.windows[i].closed }, from, until); i < end; i++ {
		monitor.Closed(r.windows[i].lasted.Seconds())
	}
	for _, lane := range r.lanes {
		for _, c := range copiesBetween(lane, from, until) {
			if c.Cost > 0 && c.Windows > 0 {
				monitor.Cost(c.Type, c.Cost.Seconds()/float64(c.Windows))
			}
		}
	}
	return monitor.Take()
}

// Parameters returns what cep-split --model starts from, but for a recommended α.
func (r *Run) Parameters(bins int) *latency.Parameters {
	return &latency.Parameters{Version: latency.Version, Rules: r.RuleNames(), Statistics: r.Statistics(bins), Curves: r.Costs.Curves}
}

// RuleNames lists the run's rules.
func (r *Run) RuleNames() (names []string) {
	for _, rule := range r.Rules {
		names = append(names, rule.Name)
	}
	return names
}
