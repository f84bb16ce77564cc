package cost

import "slices"

// Correction is the factor by which some events' measured costs exceed what
// the curves give. The curves are means over all keys and a long time, so one key, or
// the last second, can be far from them. The zero value is the factor 1.
type Correction struct {
	measured, fitted float64    // sums that forget
	latest           [4]float64 // ratios of the two
	samples          int
}

// Observe takes a sample: its cost as measured, as far as the Learner believes it, and as fitted before.
func (c *Correction) Observe(measured, believed, fitted float64) {
	const memory = 64 // samples
	if fitted <= 0 {
		return
	}
	if c.samples == 0 {
		c.measured, c.fitted = fitted*memory/4, fitted*memory/4
	}
	if c.samples++; fitted*memory*16 < c.fitted && measured*memory*16 < c.measured {
		return // an event that costs next to nothing must not push the others out
	}
	c.measured += max(believed, min(measured, fitted*c.Factor())) - c.measured/memory
	c.fitted += fitted - c.fitted/memory

	// A cost that has leapt is taken up at its fourth sample, and fewer wild samples are not.
	c.latest[c.samples%len(c.latest)] = measured / fitted
	if least := slices.Min(c.latest[:]); least > 3*c.Factor() {
		c.measured = c.fitted * least
	}
}

// Factor returns the correction.
func (c *Correction) Factor() float64 {
	if c.fitted == 0 {
		return 1
	}
	return c.measured / c.fitted
}
