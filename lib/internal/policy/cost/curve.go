// Package cost learns what events cost an operator, from the samples that
// operators report. Costs are in seconds. It has no clock or I/O.
package cost

import "math"

// Curve is the cost of one type of event. Operators share work between windows,
// so it has a fixed part besides the parts that grow with them.
type Curve struct {
	Fixed       float64 `json:"fixed_s"`
	PerWindow   float64 `json:"per_window_s"`
	PerPosition float64 `json:"per_position_s"` // for each row that each window already holds
}

// At returns the cost on an instance with so many windows, which hold so many rows in all.
func (c Curve) At(windows, positions float64) float64 {
	return c.Fixed + c.PerWindow*windows + c.PerPosition*positions
}

// Times returns the curve with all its parts multiplied.
func (c Curve) Times(factor float64) Curve {
	return Curve{c.Fixed * factor, c.PerWindow * factor, c.PerPosition * factor}
}

// Fit finds the Curve with the least squared error and no negative part.
type Fit struct {
	products [parts][parts]float64 // of the three variables with each other
	costs    [parts]float64        // of each with the cost
	squares  float64
	count    float64 // of samples
}

// The variables of a Curve.
const (
	fixed = iota
	perWindow
	perPosition
	parts
)

// Add takes a sample, whose error counts by its weight.
func (f *Fit) Add(windows, positions, cost, weight float64) {
	x := [parts]float64{fixed: 1, perWindow: windows, perPosition: positions}
	for i := range parts {
		for j := range parts {
			f.products[i][j] += weight * x[i] * x[j]
		}
		f.costs[i] += weight * x[i] * cost
	}
	f.squares += weight * cost * cost
	f.count++
}

// merge adds a part of the samples of a host that is so many times slower than the curve.
func (f *Fit) merge(other *Fit, part, slowness float64) {
	for i := range parts {
		for j := range parts {
			f.products[i][j] += part * other.products[i][j] * slowness * slowness
		}
		f.costs[i] += part * other.costs[i] * slowness
	}
	f.squares += part * other.squares
	f.count += part * other.count
}

// against returns the weighted sums of a curve's costs times the samples', and times themselves.
// Their ratio is the factor that best fits the curve to the samples.
func (f *Fit) against(c Curve) (mixed, square float64) {
	x := [parts]float64{fixed: c.Fixed, perWindow: c.PerWindow, perPosition: c.PerPosition}
	for i := range parts {
		mixed += x[i] * f.costs[i]
		for j := range parts {
			square += x[i] * x[j] * f.products[i][j]
		}
	}
	return mixed, square
}

// choices are the sets of parts that a curve may have. Where the samples cannot
// tell two apart the first is taken, so a cost is put down to the windows until
// it is seen not to grow with them.
var choices = [][]int{
	{perWindow}, {fixed}, {perPosition},
	{fixed, perWindow}, {perWindow, perPosition}, {fixed, perPosition},
	{fixed, perWindow, perPosition},
}

// Curve solves the fit.
func (f *Fit) Curve() Curve {
	// A later choice must explain more than chance would, as in Schwarz's criterion.
	significant := math.Exp(-6 / max(f.count, 1))
	var best [parts]float64
	least := math.Inf(1)
	for _, choice := range choices {
		if float64(len(choice)) > max(f.count/2, 1) {
			break
		}
		x, ok := f.solve(choice)
		residue := f.squares * (1 + 1e-9) // so that rounding does not pass for an improvement
		for i := range parts {
			residue -= x[i] * f.costs[i]
		}
		if ok && residue < least*significant {
			best, least = x, residue
		}
	}
	return Curve{Fixed: best[fixed], PerWindow: best[perWindow], PerPosition: best[perPosition]}
}

// solve eliminates the normal equations of some parts. It fails if they depend on each other, or one is negative.
func (f *Fit) solve(choice []int) (x [parts]float64, ok bool) {
	a, b := f.products, f.costs
	for _, i := range choice {
		if a[i][i] <= 1e-9*f.products[i][i] {
			return x, false
		}
		for _, j := range choice {
			if j == i {
				continue
			}
			factor := a[j][i] / a[i][i]
			for _, k := range choice {
				a[j][k] -= factor * a[i][k]
			}
			b[j] -= factor * b[i]
		}
	}
	for _, i := range choice {
		if x[i] = b[i] / a[i][i]; x[i] < 0 {
			return x, false
		}
	}
	return x, true
}
