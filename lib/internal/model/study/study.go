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

// Job is the trace of one job, indexed.
type Job struct {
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

// NewJob indexes a trace, which must have costs.
func NewJob(t *trace.Trace) (*Job, error) {
	costs, err := t.Costs()
	if err != nil {
		return nil, err
	}
	j := &Job{Trace: t, Costs: costs, lanes: make([][]*trace.Copy, t.Instances)}
	for i := range t.Copies {
		if c := &t.Copies[i]; !c.Replay {
			j.lanes[c.Instance] = append(j.lanes[c.Instance], c)
		}
	}
	j.findStays()
	j.findReaches()
	return j, nil
}

func (j *Job) start() time.Duration { return j.Arrivals[0].Due }
func (j *Job) end() time.Duration   { return j.Arrivals[len(j.Arrivals)-1].Due }

func (j *Job) findStays() {
	latest, opened := map[windowID]int{}, map[windowID]time.Duration{}
	for _, p := range j.Placements {
		id := windowID{p.Rule, p.Opener}
		before, moved := latest[id]
		if moved {
			j.stays[before].until = p.Due
		} else {
			opened[id] = p.Due
		}
		latest[id] = len(j.stays)
		j.stays = append(j.stays, stay{instance: p.Instance, opener: p.Opener, from: p.Due, until: j.end(), placed: !moved})
	}
	for _, c := range j.Closings {
		id := windowID{c.Rule, c.Opener}
		i, known := latest[id]
		if !known || c.Why == schedule.ByEnd {
			continue
		}
		lasted := max(c.Due-opened[id], 0)
		if within := j.Rules[c.Rule].Within; within > 0 && j.Speed > 0 {
			lasted = min(lasted, time.Duration(float64(within)/j.Speed)) // a deadline may be noticed late
		}
		j.stays[i].until, j.stays[i].whole = opened[id]+lasted, true
		j.windows = append(j.windows, lifetime{opened[id] + lasted, lasted})
	}
	slices.SortStableFunc(j.windows, func(a, b lifetime) int { return cmp.Compare(a.closed, b.closed) })
}

func (j *Job) findReaches() {
	own, open, closings := map[trace.PartitionID]int32{}, int32(0), j.Closings
	for i := range j.Arrivals {
		a := &j.Arrivals[i]
		for ; len(closings) > 0 && closings[0].After < a.At.Seq; closings = closings[1:] {
			if at, found := trace.Find(j.Arrivals[:i], closings[0].Opener, closings[0].Rule); found {
				own[j.Arrivals[at].PartitionID()]--
				open--
			}
		}
		id := a.PartitionID()
		j.reaches = append(j.reaches, reach{max(own[id], 0), max(open, own[id], 0)})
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

// Statistics returns the paper's statistics over the whole job.
func (j *Job) Statistics(bins int) latency.Statistics {
	s := j.statistics(bins, j.start(), j.end()+1)
	if s.Scope == 0 { // no window closed
		s.Scope = (j.end() - j.start()).Seconds()
	}
	return s
}

func (j *Job) statistics(bins int, from, until time.Duration) latency.Statistics {
	monitor := latency.NewMonitor(bins, latency.Statistics{})
	j.observe(monitor, from, until)
	return monitor.Take()
}

// observe tells a monitor what happened from one time until before another.
func (j *Job) observe(monitor *latency.Monitor, from, until time.Duration) {
	for i, end := between(len(j.Arrivals), func(i int) time.Duration { return j.Arrivals[i].Due }, from, until); i < end; i++ {
		a := &j.Arrivals[i]
		monitor.Arrival(a.Type, a.Due.Seconds(), a.Opens, int(j.reaches[i].own), int(j.reaches[i].open))
	}
	for i, end := between(len(j.windows), func(i int) time.Duration { return j.windows[i].closed }, from, until); i < end; i++ {
		monitor.Closed(j.windows[i].lasted.Seconds())
	}
	for _, lane := range j.lanes {
		for _, c := range copiesBetween(lane, from, until) {
			if c.Cost > 0 && c.Windows > 0 {
				monitor.Cost(c.Type, c.Cost.Seconds()/float64(c.Windows))
			}
		}
	}
}

// Parameters returns what cep-split --model starts from, but for a recommended α.
func (j *Job) Parameters(o schedule.Options) *latency.Parameters {
	return &latency.Parameters{Version: latency.Version, Rules: j.RuleNames(), Statistics: j.Statistics(o.Bins), Heuristic: j.heuristicAlpha(o), Curves: j.Costs.Curves}
}

// RuleNames lists the job's rules.
func (j *Job) RuleNames() (names []string) {
	for _, rule := range j.Rules {
		names = append(names, rule.Name)
	}
	return names
}
