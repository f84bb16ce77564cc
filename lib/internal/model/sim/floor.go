package sim

import (
	"slices"
	"sort"
	"time"

	"github.com/cep/cep/lib/internal/policy/emulate"
)

// Floor returns a number of instances, from 1 to most, on fewer than which no scheduler
// leaves only some share of the copies past a limit. It goes by the ideal in which all work
// is shared evenly and at no cost. In that ideal more instances are never worse, so it bisects.
func (w *Workload) Floor(limit time.Duration, share float64, most int) int {
	loads, speed := w.loads(), 1/slices.Min(append(slices.Clone(w.Slowness), 1))
	return 1 + sort.Search(most-1, func(i int) bool {
		n, copies, alone := i+1, 0, 0
		for i, load := range loads {
			// Some instance has its part of an event's windows, or more, and those may be the youngest.
			copies += min(load.Windows, n)
			if part := (emulate.Load{Windows: (load.Windows + n - 1) / n}); w.Cost(i, part).Seconds() > speed*limit.Seconds() {
				alone++
			}
		}
		queued := w.passing(limit.Seconds(), func(i int) float64 { return w.Cost(i, loads[i]).Seconds() / speed / float64(n) })
		return float64(max(alone, queued)) <= share*float64(copies)
	})
}
