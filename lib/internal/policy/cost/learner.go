package cost

import (
	"math"
	"slices"
)

// Learner follows a run's costs: a Curve for each type, which all instances
// share, and for each instance a factor, because hosts differ.
type Learner struct {
	types   ByType[learned]
	rules   []ruleCosts
	hosts   []host
	samples int
	typical float64 // the mean sample
	usual   float64 // the mean slowness, which a host is taken to have before its first sample
}

// learned keeps each host's samples apart, and as they came. Were they scaled
// by its slowness of the time, an error in that would bend the curve, and the
// bent curve would confirm the error.
type learned struct {
	curve Curve
	known bool
	hosts []hostSamples
	fresh int // samples since the last fit
}

type hostSamples struct {
	Fit
	instance int
	fresh    bool
}

type ruleCosts struct {
	windows, positions float64 // of the mean sample, where types are compared
	costliest          *learned
}

type host struct {
	slowness float64
	lately   float64 // the share by which its last samples were above even that
	tried    bool
}

const (
	memory = 2048 // samples
	few    = 16   // samples, while a host has fewer than which each is worth a new fit
)

// NewLearner returns a learner that knows nothing.
func NewLearner(rules, instances int) *Learner {
	return &Learner{rules: make([]ruleCosts, rules), hosts: make([]host, instances), usual: 1}
}

// Assume gives a type the curve of an earlier run, with its mean load there, until samples come.
func (l *Learner) Assume(t Type, curve Curve, windows, positions float64) {
	r, own := &l.rules[t.Rule], l.types.At(t)
	r.windows, r.positions = max(r.windows, windows, 1), max(r.positions, positions)
	own.curve, own.known = curve, true
	r.compare(own)
}

// Observe takes a sample.
func (l *Learner) Observe(instance int, t Type, windows, positions, cost float64) {
	r, own := &l.rules[t.Rule], l.types.At(t)
	l.samples++
	l.typical += (cost - l.typical) / float64(min(l.samples, memory))
	if r.costliest == nil {
		r.windows, r.positions = windows, positions
	}
	r.windows += (windows - r.windows) / (4 * few)
	r.positions += (positions - r.positions) / (4 * few)

	host := &l.hosts[instance]
	if host.slowness == 0 {
		host.slowness = l.usual
	} else {
		l.usual += (host.slowness - l.usual) / memory
	}

	// Errors are relative, but for costs too small to matter.
	expected := own.curve.At(windows, positions) * host.slowness
	scale := max(expected, cost/4) + l.typical/20
	if host.tried && own.known {
		host.lately += (cost - expected*(1+host.lately)) / max(scale, l.typical) / (2 * few)
	}
	samples := own.host(instance)
	samples.Add(windows, positions, cost, 1/(scale*scale))
	samples.fresh = true
	if own.fresh++; own.fresh >= max(few/2, len(own.hosts)) || samples.count < few && own.fresh > len(own.hosts)/few {
		l.refit(own, r)
		r.compare(own)
	}
}

func (t *learned) host(instance int) *hostSamples {
	i, found := slices.BinarySearchFunc(t.hosts, instance, func(h hostSamples, instance int) int { return h.instance - instance })
	if !found {
		t.hosts = slices.Insert(t.hosts, i, hostSamples{instance: instance})
	}
	return &t.hosts[i]
}

// refit takes one step of alternating least squares: the curve for the hosts'
// slowness, then their slowness for that curve.
func (l *Learner) refit(t *learned, r *ruleCosts) {
	var all Fit
	for i := range t.hosts {
		all.merge(&t.hosts[i].Fit, 1, l.hosts[t.hosts[i].instance].slowness)
	}
	t.curve, t.known = all.Curve(), true
	keep := math.Exp(-float64(t.fresh) / float64(max(memory, few*len(t.hosts))))
	telling := r.at(t)*l.usual > l.typical/4 // a type that costs next to nothing is mostly noise
	for i := range t.hosts {
		samples, h := &t.hosts[i], &l.hosts[t.hosts[i].instance]
		if samples.fresh && telling {
			// What was thought counts as one sample.
			mixed, square := samples.against(t.curve)
			prior := 1 / (h.slowness * h.slowness)
			h.slowness = min(max((mixed+prior*h.slowness)/(square+prior), 1.0/64), 64)
			h.tried = h.tried || square > prior
		}
		var kept Fit
		kept.merge(&samples.Fit, keep, 1)
		samples.Fit, samples.fresh = kept, false
	}
	t.hosts, t.fresh = slices.DeleteFunc(t.hosts, func(h hostSamples) bool { return h.count < 0.01 }), 0
}

func (r *ruleCosts) compare(own *learned) {
	if r.costliest == nil || r.at(own) > r.at(r.costliest) {
		r.costliest = own
	}
}

func (r *ruleCosts) at(l *learned) float64 { return l.curve.At(r.windows, r.positions) }

// Curve returns a type's curve, and its cost as a share of the rule's costliest
// type. A type that has not been measured is taken for the costliest.
func (l *Learner) Curve(t Type) (curve Curve, weight float64) {
	r, own := &l.rules[t.Rule], l.types.At(t)
	if !own.known || r.at(own) >= r.at(r.costliest) {
		return l.Costliest(t.Rule), 1
	}
	return own.curve, r.at(own) / r.at(r.costliest)
}

// Costliest returns the curve of a rule's costliest type, which is zero before any sample.
func (l *Learner) Costliest(rule int) Curve {
	if costliest := l.rules[rule].costliest; costliest != nil {
		return costliest.curve
	}
	return Curve{}
}

// Slowness returns the factor by which an instance's costs exceed the curves.
func (l *Learner) Slowness(instance int) float64 {
	if h := &l.hosts[instance]; h.slowness > 0 {
		return h.slowness * (1 + h.lately)
	}
	return l.usual
}

// Tried reports whether an instance has done enough work for its Slowness to be more than a guess.
func (l *Learner) Tried(instance int) bool { return l.hosts[instance].tried }
