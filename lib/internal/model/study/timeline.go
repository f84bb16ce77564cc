package study

import (
	"slices"
	"time"
)

// Moment is one of the equal parts of a job. A figure is null where there was nothing to measure.
type Moment struct {
	Time           float64   `json:"time_s"` // its middle
	LatencyP50     *float64  `json:"latency_p50_ms"`
	LatencyMax     *float64  `json:"latency_max_ms"`
	CopiesPerEvent *float64  `json:"copies_per_event"`
	Windows        []float64 `json:"windows"` // the mean that each instance had open
}

// Timeline cuts a job into at most so many moments, with some events in each.
func (j *Job) Timeline(parts int) []Moment {
	parts = max(min(parts, len(j.Arrivals)/8), 1)
	width := (j.end()-j.start())/time.Duration(parts) + 1
	part := func(due time.Duration) int { return min(max(int((due-j.start())/width), 0), parts-1) }

	events, copies, latencies := make([]float64, parts), make([]float64, parts), make([][]time.Duration, parts)
	for i := range j.Arrivals {
		if a := &j.Arrivals[i]; i == 0 || a.At.Seq != j.Arrivals[i-1].At.Seq {
			events[part(a.Due)]++
		}
	}
	for i := range j.Copies {
		if c := &j.Copies[i]; !c.Repeat {
			copies[part(c.Due)]++
			latencies[part(c.Due)] = append(latencies[part(c.Due)], c.Latency)
		}
	}
	moments := make([]Moment, parts)
	for i := range moments {
		m := Moment{Time: (float64(i) + 0.5) * width.Seconds(), Windows: make([]float64, j.Instances)}
		if events[i] > 0 {
			m.CopiesPerEvent = new(copies[i] / events[i])
		}
		if l := latencies[i]; j.TwoWay && len(l) > 0 {
			slices.Sort(l)
			m.LatencyP50, m.LatencyMax = new(l[len(l)/2].Seconds()*1000), new(l[len(l)-1].Seconds()*1000)
		}
		moments[i] = m
	}
	for _, s := range j.stays {
		for i := part(s.from); i <= part(s.until); i++ {
			from := j.start() + time.Duration(i)*width
			moments[i].Windows[s.instance] += max(float64(min(s.until, from+width)-max(s.from, from)), 0) / float64(width)
		}
	}
	return moments
}

// Summary is the figures of a recorded job, as its splitter counted them.
type Summary struct {
	Seconds        float64  `json:"seconds"`
	Windows        int      `json:"windows"`
	Moves          int      `json:"moves"`
	CopiesPerEvent float64  `json:"copies_per_event"`
	LatencyP99     *float64 `json:"latency_p99_ms"`
	LatencyMax     *float64 `json:"latency_max_ms"`
	OverBound      *float64 `json:"over_bound"`
}

// Summarize holds a job to a bound, which is 0 for none.
func (j *Job) Summarize(bound time.Duration) Summary {
	s := Summary{Seconds: (j.end() - j.start()).Seconds()}
	for _, stay := range j.stays {
		if stay.placed {
			s.Windows++
		} else {
			s.Moves++
		}
	}
	var latencies []time.Duration
	for i := range j.Copies {
		if !j.Copies[i].Repeat {
			latencies = append(latencies, j.Copies[i].Latency)
		}
	}
	events := 1
	for i := 1; i < len(j.Arrivals); i++ {
		if j.Arrivals[i].At.Seq != j.Arrivals[i-1].At.Seq {
			events++
		}
	}
	n := len(latencies)
	if s.CopiesPerEvent = float64(n) / float64(events); !j.TwoWay || n == 0 {
		return s
	}
	slices.Sort(latencies)
	s.LatencyP99, s.LatencyMax = new(latencies[n*99/100].Seconds()*1000), new(latencies[n-1].Seconds()*1000)
	if within, _ := slices.BinarySearch(latencies, bound+1); bound > 0 {
		s.OverBound = new(float64(n-within) / float64(n))
	}
	return s
}
