package study

import (
	"slices"
	"time"

	"github.com/cep/cep/lib/internal/policy/latency"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

// Alpha is the compensation factor of some predictions, and where it came from.
type Alpha struct {
	Value  float64 `json:"alpha_used"`
	Source string  `json:"alpha_from"`
}

// The sources of an α, in the order of their precedence.
const (
	FromFlag      = "--alpha"
	FromModel     = "--model"
	FromSearch    = "recommended"
	FromHeuristic = "heuristic"
)

// ChooseAlpha returns the α that the options give, or else the recommended one of the parameters, or else their heuristic's.
func ChooseAlpha(o schedule.Options, fitted *latency.Parameters) Alpha {
	switch given := o.GivenAlpha(); {
	case o.Alpha != nil:
		return Alpha{*given, FromFlag}
	case given != nil:
		return Alpha{*given, FromModel}
	case fitted.Alpha != nil:
		return Alpha{*fitted.Alpha, FromSearch}
	}
	return Alpha{fitted.Heuristic, FromHeuristic}
}

// maxPeriods bounds the work of heuristicAlpha. A longer job has longer periods.
const maxPeriods = 500

// heuristicAlpha returns the median of the αs that the scheduler model would take, one for each monitoring period.
func (j *Job) heuristicAlpha(o schedule.Options) float64 {
	monitor, period := latency.NewMonitor(o.Bins, latency.Statistics{}), max(j.period(o), (j.end()-j.start())/maxPeriods+1)
	var alphas []float64
	for from := j.start(); from <= j.end(); from += period {
		if j.observe(monitor, from, from+period); monitor.Events() >= latency.FewestEvents {
			statistics := monitor.Take()
			if statistics.Scope > 0 {
				alphas = append(alphas, monitor.Heuristic(&statistics, o.Bound.Seconds()).Alpha)
			}
		}
	}
	if alphas == nil {
		return 0
	}
	slices.Sort(alphas)
	return alphas[len(alphas)/2]
}

// period returns the length of a monitoring period on the job's clock.
func (j *Job) period(o schedule.Options) time.Duration {
	if j.Speed > 0 {
		return time.Duration(min(float64(o.Monitor)/j.Speed, float64(j.end()-j.start()+1)))
	}
	return o.Monitor
}
