package sim

import (
	"slices"
	"time"

	"github.com/cep/cep/lib/internal/engine/trace"
	"github.com/cep/cep/lib/internal/policy/emulate"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

// FromTrace returns the workload of a recorded run. If that was of saved input,
// read as fast as it could be, its events are made to arrive at their own times, and retimed says so.
func FromTrace(t *trace.Trace) (w *Workload, retimed bool, err error) {
	costs, err := t.Costs()
	if err != nil {
		return nil, false, err
	}
	w = &Workload{
		Rules: slices.Clone(t.Rules), Arrivals: slices.Clone(t.Arrivals), Closes: map[int][]uint64{},
		Speed: t.Speed, Slowness: costs.Slowness, BytesPerCopy: t.BytesPerCopy, Emulated: t.Emulated,
	}
	first, last := w.Arrivals[0].At, w.Arrivals[len(w.Arrivals)-1].At
	w.Events = max(t.Events, last.Seq-first.Seq+1)
	w.numberPartitions()
	w.closeAsRecorded(t)
	w.Cost = recordedCost(t, costs)
	if span := time.Duration(last.Time - first.Time); w.Speed == 0 && span > 2*w.Duration() && span < trace.LongestRun {
		for i := range w.Arrivals {
			w.Arrivals[i].Due = time.Duration(w.Arrivals[i].At.Time - first.Time)
		}
		w.Speed, retimed = 1, true
	}
	return w, retimed, nil
}

// numberPartitions keeps a false ID in a trace from costing memory.
func (w *Workload) numberPartitions() {
	ids, next := map[trace.PartitionID]uint32{}, make([]uint32, len(w.Rules))
	for i := range w.Arrivals {
		a := &w.Arrivals[i]
		id, known := ids[a.PartitionID()]
		if !known {
			id, next[a.Rule] = next[a.Rule], next[a.Rule]+1
			ids[a.PartitionID()] = id
		}
		a.Partition = id
	}
}

// closeAsRecorded has each window that no deadline ended close with the last
// arrival that it got. So no rule is open-ended any more.
func (w *Workload) closeAsRecorded(t *trace.Trace) {
	latest, next := map[trace.PartitionID]int{}, 0
	for _, c := range t.Closings {
		for ; next < len(w.Arrivals) && w.Arrivals[next].At.Seq <= c.After; next++ {
			latest[w.Arrivals[next].PartitionID()] = next
		}
		opener, found := trace.Find(w.Arrivals, c.Opener, c.Rule)
		if found && opener < next && (c.Why == schedule.ByEvent || c.Why == schedule.ByOperator) {
			last := latest[w.Arrivals[opener].PartitionID()]
			w.Closes[last] = append(w.Closes[last], c.Opener)
		}
	}
	for i, r := range w.Rules {
		if r.OpenEnded {
			w.Rules[i].OpenEnded, w.Rules[i].Within = false, 0
		}
	}
}

// recordedCost scales each type's curve to what each event was measured to cost.
func recordedCost(t *trace.Trace, costs *trace.Costs) func(int, emulate.Load) time.Duration {
	type measure struct{ cost, expected, copies float64 }
	measures := make([]measure, len(t.Arrivals))
	for i := range t.Copies {
		c := &t.Copies[i]
		if at, found := trace.Find(t.Arrivals, c.Seq, c.Rule); found && c.Cost > 0 && !c.Replay {
			m := &measures[at]
			m.cost += c.Cost.Seconds() / costs.Slowness[c.Instance]
			m.expected += costs.Curve(c.Type).At(float64(c.Windows), float64(c.Positions))
			m.copies++
		}
	}
	return func(i int, load emulate.Load) time.Duration {
		cost := costs.Curve(t.Arrivals[i].Type).At(float64(load.Windows), float64(load.Positions))
		if m := &measures[i]; m.expected > 0 && load.Windows > 0 {
			// What is far above the curve was more likely a stall, which does not grow with the windows.
			factor := min(m.cost/m.expected, 4)
			cost = cost*factor + (m.cost-m.expected*factor)/m.copies
		}
		return time.Duration(min(cost, time.Hour.Seconds()) * float64(time.Second))
	}
}
