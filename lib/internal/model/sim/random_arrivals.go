package sim

import (
	"math"
	"math/rand"
	"sort"
)

// rateShape draws the seconds at which events come, in any order, about a base rate.
type rateShape struct {
	name  string
	times func(d dice, rate, length float64) []float64
}

var rateShapes = []rateShape{
	{"steady", poisson}, {"a step", rateStep}, {"a ramp", ramp}, {"waves", waves}, {"on and off", onAndOff},
	{"spikes", spikes}, {"regular", regular}, {"batches", batches}, {"aftershocks", aftershocks}, {"a drifting rate", drift},
}

// thinned draws a Poisson process whose rate at each second is a share of top.
func thinned(d dice, top, length float64, share func(second float64) float64) (times []float64) {
	for t := d.ExpFloat64() / top; t < length; t += d.ExpFloat64() / top {
		if d.Float64() < share(t) {
			times = append(times, t)
		}
	}
	return times
}

func poisson(d dice, rate, length float64) []float64 {
	return thinned(d, rate, length, func(float64) float64 { return 1 })
}

func rateStep(d dice, rate, length float64) []float64 {
	factor, from := d.between(2, 8), length*d.between(0.25, 0.5)
	return thinned(d, rate*math.Sqrt(factor), length, func(t float64) float64 {
		if t >= from && t < from+length/4 {
			return 1
		}
		return 1 / factor
	})
}

func ramp(d dice, rate, length float64) []float64 {
	low := 1 / d.between(3, 20)
	return thinned(d, 2*rate, length, func(t float64) float64 { return low + (1-low)*t/length })
}

func waves(d dice, rate, length float64) []float64 {
	period, depth := d.between(10, 400), d.between(0.4, 1)
	return thinned(d, 2*rate, length, func(t float64) float64 { return (1 - depth*math.Cos(2*math.Pi*t/period)) / 2 })
}

func onAndOff(d dice, rate, length float64) []float64 {
	factor, lasts := d.between(5, 40), d.between(1, 20)
	var switches []float64
	for t := 0.0; t < length; t = switches[len(switches)-1] {
		on := t + lasts*d.between(4, 16)
		switches = append(switches, on, on+lasts*d.between(0.5, 2))
	}
	return thinned(d, 4*rate, length, func(t float64) float64 {
		if sort.SearchFloat64s(switches, t)%2 == 1 {
			return 1
		}
		return 1 / factor
	})
}

// spikes adds, a few times, the events of many seconds within a second or less.
func spikes(d dice, rate, length float64) []float64 {
	times := poisson(d, rate, length)
	for range 1 + d.Intn(5) {
		at, lasts := d.Float64()*length, d.between(0.05, 1)
		for range int(rate * d.between(2, 15)) {
			times = append(times, at+lasts*d.Float64())
		}
	}
	return times
}

func regular(d dice, rate, length float64) (times []float64) {
	for t := d.Float64() / rate; t < length; t += 1 / rate {
		times = append(times, t)
	}
	return times
}

// batches come at a fixed period, as the faces of a frame or the readings of a poll do.
func batches(d dice, rate, length float64) (times []float64) {
	period, vary := d.between(0.5, 5), d.Float64()
	for _, t := range regular(d, 1/period, length) {
		for i := range int(rate*period*(1+vary*(2*d.Float64()-1)) + d.Float64()) {
			times = append(times, t+float64(i)/1000)
		}
	}
	return times
}

// aftershocks are clusters whose sizes have a heavy tail, and which fade as a power of time.
func aftershocks(d dice, rate, length float64) (times []float64) {
	tail, fade := d.between(1.2, 2), d.between(0.05, 5)
	for _, first := range poisson(d, rate*(tail-1)/tail, length) {
		times = append(times, first)
		for range int(min(math.Pow(1-d.Float64(), -1/tail), 2000)) - 1 {
			if t := first + fade*(1/(1-d.Float64())-1); t < length {
				times = append(times, t)
			}
		}
	}
	return times
}

// drift has the logarithm of the rate take a random walk, between a quarter of the base and four times it.
func drift(d dice, rate, length float64) []float64 {
	pace, share, last := d.between(0.03, 0.4), 0.25, 0.0
	return thinned(d, 3*rate, length, func(t float64) float64 {
		share, last = min(max(share*math.Exp(pace*math.Sqrt(t-last)*d.NormFloat64()), 1.0/16), 1), t
		return share
	})
}

// keySkew draws the key of an event at some second.
type keySkew struct {
	name, clause string
	keys         func(d dice, length float64) func(second float64) int
}

const byKey = "PARTITION BY k"

var noKey = keySkew{"no key", "", func(dice, float64) func(float64) int { return func(float64) int { return 0 } }}

var keySkews = []keySkew{
	noKey, noKey, noKey, noKey,
	{"even keys", byKey, func(d dice, _ float64) func(float64) int {
		n := int(d.between(2, 50))
		return func(float64) int { return d.Intn(n) }
	}},
	{"one hot key", byKey, func(d dice, _ float64) func(float64) int {
		share := d.between(0.2, 0.8)
		return func(float64) int {
			if d.Float64() < share {
				return 0
			}
			return 1 + d.Intn(200)
		}
	}},
	{"skewed keys", byKey, func(d dice, _ float64) func(float64) int { return zipf(d, math.Inf(1)) }},
	{"hot keys that change", byKey, func(d dice, length float64) func(float64) int { return zipf(d, length/d.between(3, 15)) }},
}

// zipf draws one of 200 keys by Zipf's law, and gives the keys other ranks after each period.
func zipf(d dice, period float64) func(second float64) int {
	const keys = 200
	ranks := rand.NewZipf(d.Rand, d.between(1.1, 2), 1, keys-1)
	return func(second float64) int { return (int(ranks.Uint64()) + 77*int(second/period)) % keys }
}
