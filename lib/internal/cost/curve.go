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

// Fit finds the Curve with the least squared error and no negative part.
type Fit struct {
	products [parts][parts]float64 // of the three variables with each other
	costs    [parts]float64        // of each with the cost
	squares  float64
}

// The variables of a Curve.
const (
	fixed = iota
	perWindow
	perPosition
	parts
)

// Add takes a sample, after scaling the weight of all earlier ones by keep.
func (f *Fit) Add(windows, positions, cost, keep float64) {
	x := [parts]float64{fixed: 1, perWindow: windows, perPosition: positions}
	for i := range parts {
		for j := range parts {
			f.products[i][j] = keep*f.products[i][j] + x[i]*x[j]
		}
		f.costs[i] = keep*f.costs[i] + x[i]*cost
	}
	f.squares = keep*f.squares + cost*cost
}

// Samples returns the weight of the samples.
func (f *Fit) Samples() float64 { return f.products[fixed][fixed] }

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
	significant := math.Exp(-6 / max(f.Samples(), 1))
	var best [parts]float64
	least := math.Inf(1)
	for _, choice := range choices {
		if float64(len(choice)) > max(f.Samples()/2, 1) {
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
