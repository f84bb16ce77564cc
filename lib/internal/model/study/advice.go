package study

import (
	"github.com/cep/cep/lib/internal/model/sim"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

// MostInstances is how far a search for enough instances goes, unless it is told otherwise.
const MostInstances = 128

// Advise returns a simulation that keeps the bound and that a user can repeat, or nil if it finds none.
// It prefers the instances of c: first under the default scheduler, and then under whichever of the
// compared ones sends the fewest copies. Failing those, it takes the fewest instances that will do.
func Advise(w *sim.Workload, c sim.Config, compared []*sim.Result) (*sim.Result, error) {
	var best *sim.Result
	for _, r := range compared {
		switch {
		case !Keeps(r) || r.Scheduler == sim.Clairvoyant:
		case r.Scheduler == schedule.Default:
			return r, nil
		case best == nil || r.Copies < best.Copies:
			best = r
		}
	}
	if best != nil {
		return best, nil
	}
	c.Scheduler = ""
	best, _, err := Plan(w, c, MostInstances)
	return best, err
}
