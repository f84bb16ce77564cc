package schedule

import (
	"math"
	"time"

	"github.com/cep/cep/lib/internal/policy/cost"
	"github.com/cep/cep/lib/internal/policy/latency"
)

// model is the paper's controller. It stays on the current instance while the
// latency peak that it predicts there keeps the bound, and else goes to the next in turn.
type model struct {
	Passive
	board   *Board
	options Options
	current int

	monitor   *latency.Monitor
	periodEnd int64 // in stream time
	warmUp    int   // the first periods end early, after so many events, so that statistics come soon
	firstDue  time.Duration
	started   bool

	predictor *latency.Model // nil until there are statistics
	caution   latency.Caution
	means     cost.ByType[float64] // each type's cost in one window
	free      []time.Duration      // on one-way lanes: when each instance should have done its queue
}

func newModel(b *Board, o Options, _ int) Scheduler {
	if s := withoutModel("model", b, o); s != nil {
		return s
	}
	s := &model{board: b, options: o, current: -1, warmUp: latency.FewestEvents, free: make([]time.Duration, len(b.Instances))}
	var earlier latency.Statistics
	if o.Parameters != nil {
		earlier = o.Parameters.Statistics
	}
	s.monitor = latency.NewMonitor(o.Bins, earlier)
	s.adopt(earlier)
	return s
}

func (s *model) Arrived(a *Arrival) []Move {
	if !s.started {
		s.started, s.firstDue, s.periodEnd = true, a.Due, a.At.Time+int64(s.options.Monitor)
	}
	if n := s.monitor.Events(); n == s.warmUp || a.At.Time >= s.periodEnd && n >= latency.FewestEvents {
		s.endPeriod(a)
	}
	s.monitor.Arrival(a.costType(), seconds(a.Due), a.Opens, a.Partition.Windows, s.board.Open)
	return nil
}

func (s *model) endPeriod(a *Arrival) {
	if s.warmUp *= 2; a.At.Time >= s.periodEnd {
		s.warmUp = -1
	}
	s.periodEnd = a.At.Time + int64(s.options.Monitor)
	statistics := s.monitor.Take()
	if statistics.Scope == 0 { // no window has closed yet
		statistics.Scope = s.board.firstScope(a.Partition.Rule, a.Due-s.firstDue)
	}
	s.adopt(statistics)
}

func (s *model) adopt(statistics latency.Statistics) {
	s.predictor = latency.NewModel(&statistics, s.options.DeltaArrival, s.options.DeltaCost)
	if given := s.options.GivenAlpha(); given != nil {
		s.caution = latency.Caution{Alpha: *given, MostWindows: math.MaxInt}
	} else {
		s.caution = s.monitor.Heuristic(&statistics, seconds(s.options.Bound))
	}
	for _, t := range statistics.Types {
		*s.means.At(t.Type) = latency.Mean(t.Costs)
	}
}

func (s *model) Place(w *Window) int {
	if s.current < 0 || s.predictor == nil || !s.fits(w.Due) {
		s.current = s.board.Next(s.current)
	}
	return s.current
}

func (s *model) fits(now time.Duration) bool {
	instance := &s.board.Instances[s.current]
	queue := instance.Backlog // λq_init
	if !s.board.TwoWay {
		queue = max(s.free[s.current]-now, 0)
	}
	return !instance.Down && instance.Windows < s.caution.MostWindows &&
		s.predictor.Predict(instance.Windows+1).Peak(seconds(queue), s.caution.Alpha) <= seconds(s.options.Bound)
}

func (s *model) Closed(w *Window, why Closing, now time.Duration) {
	if why != ByEnd {
		s.monitor.Closed(s.board.lasted(w, now))
	}
}

func (s *model) Sent(instance int, c *Copy) {
	c.Estimate = duration(*s.means.At(c.costType()) * float64(c.Windows))
	if !s.board.TwoWay {
		s.free[instance] = max(s.free[instance], c.Due) + c.Estimate
	}
}

func (s *model) Done(_ int, copies []Copy, _ time.Duration) {
	for i := range copies {
		if c := &copies[i]; c.Cost > 0 && !c.Replay {
			s.monitor.Cost(c.costType(), seconds(c.Cost)/float64(c.Windows))
		}
	}
}
