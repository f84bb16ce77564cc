package study

import (
	"slices"
	"strings"

	"github.com/cep/cep/lib/internal/policy/latency"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

// Gains is what the events of one window do to its instance.
type Gains struct {
	Overlap   float64 `json:"overlap"`        // θ̄
	Growth    float64 `json:"gamma_minus_s"`  // Γ⁻
	Relief    float64 `json:"gamma_plus_s"`   // Γ⁺
	QueuePeak float64 `json:"queue_peak_s"`   // λq_max
	Peak      float64 `json:"latency_peak_s"` // λo_max
}

// predict returns the gains of the newest of so many windows, on an instance with a queue.
// It reports false if the statistics are too few.
func predict(s *latency.Statistics, o schedule.Options, alpha float64, windows int, queue float64) (Gains, bool) {
	model := latency.NewModel(s, o.DeltaArrival, o.DeltaCost)
	if model == nil {
		return Gains{}, false
	}
	p := model.Predict(windows)
	return Gains{p.Overlap, p.Growth, p.Relief, p.QueuePeak(queue, alpha), p.Peak(queue, alpha)}, true
}

// Comparison is the last window of a batch, which is the case that the model describes.
type Comparison struct {
	Time      float64 `json:"time_s"`
	Windows   float64 `json:"windows"` // open on its instance, itself included
	Predicted Gains   `json:"predicted"`
	Measured  Gains   `json:"measured"`
}

const (
	maxComparisons = 200 // spread evenly over the job

	// If a scheduler other than batch:N made fewer batches, any window will do,
	// though the model takes no account of those that join it later.
	fewestBatches = 20
)

// Compare sets what the model predicts, from the monitoring period before each batch's end, beside what then happened.
func (j *Job) Compare(o schedule.Options, alpha float64) []Comparison {
	var ends []stay
	placed := slices.DeleteFunc(slices.Clone(j.stays), func(s stay) bool { return !s.placed })
	for i, s := range placed {
		if s.whole && i+1 < len(placed) && placed[i+1].instance != s.instance {
			ends = append(ends, s)
		}
	}
	if len(ends) < fewestBatches && !strings.HasPrefix(j.Scheduler, "batch:") {
		ends = slices.DeleteFunc(placed, func(s stay) bool { return !s.whole })
	}
	comparisons, period := []Comparison{}, j.period(o)
	for i, n := 0, min(len(ends), maxComparisons); i < n; i++ {
		s := ends[i*len(ends)/n]
		measured, queue, seen := j.measure(s)
		statistics, windows := j.statistics(o.Bins, s.from-period, s.from), j.openOn(s)
		if predicted, ok := predict(&statistics, o, alpha, windows, queue); ok && seen && statistics.Scope > 0 {
			comparisons = append(comparisons, Comparison{(s.from - j.start()).Seconds(), float64(windows), predicted, measured})
		}
	}
	return comparisons
}

func (j *Job) openOn(newest stay) (windows int) {
	for _, s := range j.stays {
		if s.from > newest.from {
			break
		}
		if s.instance == newest.instance && s.opener <= newest.opener && (s.until > newest.from || s == newest) {
			windows++
		}
	}
	return windows
}

// measure returns the gains on a window's instance during its stay, and the
// queue that it found there. On one-way lanes queues follow from the costs.
func (j *Job) measure(s stay) (g Gains, found float64, seen bool) {
	copies := copiesBetween(j.lanes[s.instance], s.from-(s.until-s.from), s.until+1)
	queue, n := 0.0, 0.0
	for i, c := range copies {
		cost := c.Cost.Seconds()
		if cost == 0 {
			cost = j.Costs.Curve(c.Type).At(float64(c.Windows), float64(c.Positions)) * j.Costs.Slowness[c.Instance]
		}
		gap := s.until - c.Due
		if i+1 < len(copies) {
			gap = copies[i+1].Due - c.Due
		}
		if j.TwoWay {
			queue = max(c.Latency.Seconds()-cost, 0)
		}
		gain := cost - gap.Seconds()
		if c.Seq >= s.opener {
			if n++; n == 1 {
				found = queue
			}
			g.Overlap += (float64(c.Windows) - g.Overlap) / n
			g.Growth, g.Relief = g.Growth+max(gain, 0), g.Relief+min(gain, 0)
			g.QueuePeak, g.Peak = max(g.QueuePeak, queue), max(g.Peak, queue+cost)
		}
		queue = max(queue+gain, 0)
	}
	return g, found, n > 0
}

// Batches sums up the comparisons of a job.
type Batches struct {
	Count int         `json:"batches"`
	Mean  *Comparison `json:"mean_batch"`
	Worst *Comparison `json:"worst_batch"` // by its measured latency
}

// Prediction is what the model says of one batch size, and what a job in such batches met.
type Prediction struct {
	Size int `json:"batch"`
	Alpha
	Overall Gains `json:"overall"` // from the statistics of the whole job, for an instance without a queue
	Batches
}

// Predict takes a job that ran in batches of some size.
func (j *Job) Predict(o schedule.Options, alpha Alpha, size int) Prediction {
	statistics := j.Statistics(o.Bins)
	overall, _ := predict(&statistics, o, alpha.Value, min(size, statistics.Open()), 0)
	return Prediction{size, alpha, overall, j.Batches(o, alpha.Value)}
}

// Batches sums up Compare.
func (j *Job) Batches(o schedule.Options, alpha float64) Batches {
	comparisons := j.Compare(o, alpha)
	b := Batches{Count: len(comparisons)}
	if b.Count == 0 {
		return b
	}
	b.Mean, b.Worst = new(Comparison), &comparisons[0]
	n := float64(b.Count)
	add := func(sum *Gains, g Gains) {
		*sum = Gains{sum.Overlap + g.Overlap/n, sum.Growth + g.Growth/n, sum.Relief + g.Relief/n, sum.QueuePeak + g.QueuePeak/n, sum.Peak + g.Peak/n}
	}
	for i, c := range comparisons {
		b.Mean.Time, b.Mean.Windows = b.Mean.Time+c.Time/n, b.Mean.Windows+c.Windows/n
		add(&b.Mean.Predicted, c.Predicted)
		if add(&b.Mean.Measured, c.Measured); c.Measured.Peak > b.Worst.Measured.Peak {
			b.Worst = &comparisons[i]
		}
	}
	return b
}
