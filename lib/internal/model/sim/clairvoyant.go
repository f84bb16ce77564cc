package sim

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/cep/cep/lib/internal/engine/trace"
	"github.com/cep/cep/lib/internal/policy/emulate"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

// clairvoyant sees the true future, and puts each window on the most recently
// used instance on which the bound will hold. It is a yardstick and no optimum:
// it takes one window at a time, and moves none.
type clairvoyant struct {
	schedule.Passive
	workload *Workload
	board    *schedule.Board
	limit    time.Duration // on an instance's queue

	next  []int // by arrival: the next of its partition, or the number of arrivals
	ends  []int
	first int      // the arrival that plans start at
	plans [][]step // by instance, from the first arrival on
	order []int
	trial []change
}

// step is an instance at one arrival, with the windows placed so far.
type step struct {
	load        emulate.Load
	cost, queue time.Duration // the queue has the arrival in it
}

type change struct {
	arrival int
	step
}

func newClairvoyant(w *Workload, board *schedule.Board, c Config) (schedule.Scheduler, error) {
	if c.Options.Bound == 0 {
		return nil, errors.New("scheduler clairvoyant needs --latency")
	}
	s := &clairvoyant{
		workload: w, board: board, limit: c.Options.Bound - c.Delay,
		next: make([]int, len(w.Arrivals)), ends: w.ends(), plans: make([][]step, c.Instances),
	}
	latest := map[trace.PartitionID]int{}
	for i := range w.Arrivals {
		a := &w.Arrivals[i]
		if before, known := latest[a.PartitionID()]; known {
			s.next[before] = i
		}
		latest[a.PartitionID()], s.next[i] = i, len(w.Arrivals)
	}
	for i := range s.plans {
		s.plans[i] = []step{{}}
	}
	return s, nil
}

func (s *clairvoyant) Place(w *schedule.Window) int {
	opener, _ := trace.Find(s.workload.Arrivals, w.Opener.Seq, w.Partition.Rule)
	s.forget(max(opener-1, 0))
	used, _ := w.Partition.Memo.([]int) // the most recent first
	s.rank(w.Partition, used)
	choice := slices.IndexFunc(s.order, func(instance int) bool { return s.try(instance, opener, s.limit) <= s.limit })
	if choice < 0 {
		// No instance keeps the bound, so take the one that passes it least.
		least := 4 * trace.LongestRun
		for i, instance := range s.order {
			if peak := s.try(instance, opener, least); peak < least || choice < 0 {
				choice, least = i, peak
			}
		}
		s.try(s.order[choice], opener, least)
	}
	instance := s.order[choice]
	for _, c := range s.trial {
		*s.at(instance, c.arrival) = c.step
	}
	if len(used) == 0 || used[0] != instance {
		w.Partition.Memo = slices.Insert(slices.DeleteFunc(used, func(i int) bool { return i == instance }), 0, instance)
	}
	return instance
}

// rank orders the instances: the partition's holders by their last use, then the rest by their windows.
func (s *clairvoyant) rank(p *schedule.Partition, used []int) {
	s.order = s.order[:0]
	for _, instance := range used {
		if p.Holder(instance) != nil {
			s.order = append(s.order, instance)
		}
	}
	holders := len(s.order)
	for instance := range s.plans {
		if p.Holder(instance) == nil {
			s.order = append(s.order, instance)
		}
	}
	slices.SortStableFunc(s.order[holders:], func(a, b int) int {
		return cmp.Compare(s.board.Instances[a].Windows, s.board.Instances[b].Windows)
	})
}

// forget drops the steps before an arrival.
func (s *clairvoyant) forget(arrival int) {
	for instance := range s.plans {
		s.at(instance, arrival)
		s.plans[instance] = s.plans[instance][arrival-s.first:]
	}
	s.first = arrival
}

// at returns an instance's step. Past what is planned its queue only drains.
func (s *clairvoyant) at(instance, arrival int) *step {
	plan := &s.plans[instance]
	for n := len(*plan); s.first+n <= arrival; n++ {
		*plan = append(*plan, step{queue: s.drained((*plan)[n-1].queue, s.first+n)})
	}
	return &(*plan)[arrival-s.first]
}

// drained returns what is left, at an arrival, of the queue at the one before.
func (s *clairvoyant) drained(queue time.Duration, arrival int) time.Duration {
	return max(queue-(s.workload.Arrivals[arrival].Due-s.workload.Arrivals[arrival-1].Due), 0)
}

// try works out, as s.trial, what a window would change on an instance, and
// returns the highest latency among that. It gives up once that is past limit.
func (s *clairvoyant) try(instance, opener int, limit time.Duration) (peak time.Duration) {
	w, end := s.workload, s.ends[opener]
	s.trial = s.trial[:0]
	var held emulate.Load // by the new window
	var queue time.Duration
	own, settled := opener, true // the window's next arrival; the queue before i is as it was planned
	for i := opener; i < len(w.Arrivals) && peak <= limit; i++ {
		if settled {
			if i = own; i >= end {
				break
			}
			if queue = 0; i > 0 {
				queue = s.at(instance, i-1).queue
			}
		}
		planned := *s.at(instance, i)
		now := planned
		if i == own && i < end {
			now.load = emulate.Load{Windows: now.load.Windows + 1, Positions: now.load.Positions + held.Positions, Openers: now.load.Openers + held.Openers}
			now.cost, own = w.cost(i, instance, now.load), s.next[i]
			if held.Positions++; w.Arrivals[i].Opens {
				held.Openers++
			}
		}
		if i > 0 {
			queue = s.drained(queue, i)
		}
		queue = min(queue+now.cost, trace.LongestRun)
		if now.queue, settled = queue, queue == planned.queue; now.load.Windows > 0 {
			peak = max(peak, queue)
		}
		s.trial = append(s.trial, change{i, now})
	}
	return peak
}
