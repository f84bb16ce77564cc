package latency

import (
	"math"
	"slices"
)

// Bin is the samples in one part of a range.
type Bin struct {
	Weight    float64 `json:"weight"` // its share of the samples
	Mean      float64 `json:"mean_s"`
	Deviation float64 `json:"deviation_s"`
}

// Mean returns the mean of all the samples in some bins.
func Mean(bins []Bin) float64 {
	mean := 0.0
	for _, b := range bins {
		mean += b.Weight * b.Mean
	}
	return mean
}

// kept bounds the samples that a period keeps of each figure.
const kept = 4096

// reservoir is a fair sample of a bounded size.
type reservoir struct {
	values []float64
	seen   uint64
	random uint64
}

func (r *reservoir) add(x float64) {
	if r.seen++; len(r.values) < kept {
		r.values = append(r.values, x)
		return
	}
	r.random = r.random*6364136223846793005 + 1442695040888963407
	if i := (r.random >> 32) * r.seen >> 32; i < kept {
		r.values[i] = x
	}
}

// take empties the reservoir into n bins of equal width, and returns those that are not empty.
func (r *reservoir) take(n int) []Bin {
	if len(r.values) == 0 {
		return nil
	}
	low, high := r.values[0], r.values[0]
	for _, x := range r.values {
		low, high = min(low, x), max(high, x)
	}
	scale := 0.0
	if high-low > high*1e-9 { // samples that differ only by rounding share a bin
		scale = float64(n) / (high - low)
	}
	bins := make([]Bin, n)
	for _, x := range r.values {
		b := &bins[min(int((x-low)*scale), n-1)]
		b.Weight++
		b.Mean += x
		b.Deviation += x * x
	}
	bins = slices.DeleteFunc(bins, func(b Bin) bool { return b.Weight == 0 })
	for i, sums := range bins {
		mean := sums.Mean / sums.Weight
		bins[i] = Bin{sums.Weight / float64(len(r.values)), mean, math.Sqrt(max(sums.Deviation/sums.Weight-mean*mean, 0))}
	}
	r.values, r.seen = r.values[:0], 0
	return bins
}
