package report

import (
	"fmt"
	"strings"

	"github.com/cep/cep/lib/internal/model/sim"
	"github.com/cep/cep/lib/internal/model/study"
)

// Verdict is what a page leads with: whether the bound was kept, and what to change.
type Verdict struct {
	Kept     *bool  `json:"kept"` // null without a bound, or without measured latencies
	Headline string `json:"headline"`
	Evidence string `json:"evidence"`
	Advice   string `json:"advice"`
}

// Class names the verdict's style on the page.
func (v Verdict) Class() string {
	switch {
	case v.Kept == nil:
		return "open"
	case *v.Kept:
		return "kept"
	}
	return "missed"
}

// Judge sets the verdict. advise is called only if a change may be needed, and returns what study.Advise does.
func (r *Report) Judge(advise func() (*sim.Result, error)) error {
	v, bound := &r.Verdict, milliseconds(&r.Bound)
	switch over := r.Run.OverBound; {
	case r.Bound == 0:
		*v = Verdict{Headline: "No bound was set", Advice: "Give cep-model report --latency D to hold this run to a bound."}
		if r.Run.LatencyMax != nil {
			v.Evidence = fmt.Sprintf("The latency peaked at %s.", milliseconds(r.Run.LatencyMax))
		}
		return nil
	case over == nil:
		*v = Verdict{Headline: fmt.Sprintf("The bound of %s was not measured", bound), Evidence: "One-way lanes report no latency."}
	default:
		*v = Verdict{Kept: new(*over <= study.Tolerance), Headline: fmt.Sprintf("The bound of %s was missed", bound)}
		v.Evidence = fmt.Sprintf("%s of the copies took longer; up to %s counts as kept. The latency peaked at %s, %s into the run.",
			Percent(over), Percent(new(study.Tolerance)), milliseconds(r.Run.LatencyMax), Seconds(r.peakTime()))
		if *v.Kept {
			v.Headline, v.Advice = fmt.Sprintf("The bound of %s was kept", bound), "Nothing needs to change. cep-model plan tells whether fewer instances would do."
			return nil
		}
	}
	remedy, err := advise()
	v.Advice = r.advice(remedy)
	return err
}

func (r *Report) peakTime() (time float64) {
	peak := 0.0
	for _, m := range r.Timeline {
		if m.LatencyMax != nil && *m.LatencyMax > peak {
			peak, time = *m.LatencyMax, m.Time
		}
	}
	return time
}

func (r *Report) advice(remedy *sim.Result) string {
	simulation := "In simulation"
	if r.Changes != nil {
		simulation += fmt.Sprintf(" (with %s)", strings.Join(r.Changes, ", "))
	}
	if remedy == nil {
		return fmt.Sprintf("Raise --latency, or make events cheaper. %s, no number of instances up to %d keeps this bound.", simulation, study.MostInstances)
	}
	n := len(remedy.Instances)
	outcome := fmt.Sprintf("%s, that keeps the bound, with a peak of %s and %.2f copies per event.", simulation, milliseconds(remedy.LatencyMax), remedy.CopiesPerEvent)
	if remedy.Scheduler == r.Scheduler && n == r.Instances && r.Bound == r.OwnBound && r.Verdict.Kept != nil && r.Changes == nil {
		return "Look at the hosts. In simulation these very settings keep the bound, so the delay came from something that is not simulated: " +
			"instances that compete for a core, a slow network, or the splitter's own work."
	}
	return fmt.Sprintf("Use -n %d --scheduler %s --latency %v. %s", n, remedy.Scheduler, r.bound(), outcome)
}
