package cost

// Learner follows a run's costs: a Curve for each type, which all instances
// share, and for each instance a factor, because hosts differ.
type Learner struct {
	types   ByType[learned]
	rules   []ruleCosts
	hosts   []host
	samples int
	typical float64 // the mean sample
}

type learned struct {
	fit     Fit
	curve   Curve
	samples int
	known   bool
}

type ruleCosts struct {
	windows, positions float64 // of the mean sample, where types are compared
	costliest          *learned
}

type host struct {
	slowness float64
	evidence float64 // the work that slowness rests on
	share    float64 // of the recent samples, as of sample number last
	last     int
}

const (
	curveMemory = 512 // samples
	hostMemory  = 48  // samples
	settled     = 8   // samples, before which a curve is too rough to judge a host by
)

// NewLearner returns a learner that knows nothing.
func NewLearner(rules, instances int) *Learner {
	l := &Learner{rules: make([]ruleCosts, rules), hosts: make([]host, instances)}
	for i := range l.hosts {
		l.hosts[i].slowness = 1
	}
	return l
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
	r, own, h := &l.rules[t.Rule], l.types.At(t), &l.hosts[instance]
	l.samples++
	weight := 1 / float64(min(l.samples, curveMemory))
	l.typical += (cost - l.typical) * weight
	h.share = h.share/(1+float64(l.samples-h.last-1)*weight)*(1-weight) + weight
	h.last = l.samples
	if own.samples >= settled {
		h.judge(own.curve.At(windows, positions), cost, l.typical)
	}

	own.fit.Add(windows, positions, cost/h.slowness, 1-1.0/curveMemory)
	if own.samples++; own.samples < 4*settled || own.samples%settled == 0 {
		own.curve, own.known = own.fit.Curve(), true
	}
	if r.costliest == nil {
		r.windows, r.positions = windows, positions
	}
	r.windows += (windows - r.windows) / hostMemory
	r.positions += (positions - r.positions) / hostMemory
	r.compare(own)
}

// judge moves a host's slowness toward what a sample shows. A host that gives
// most of the samples is what the curves describe, so it is moved least.
func (h *host) judge(expected, cost, typical float64) {
	if expected <= 0 {
		return
	}
	h.evidence = min(h.evidence, hostMemory*typical) + expected
	ratio := min(cost/(expected*h.slowness), 8) // one stall says little
	h.slowness *= 1 + (ratio-1)*(1-h.share)*expected/(h.evidence+typical/50)
	h.slowness = min(max(h.slowness, 1.0/64), 64)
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
func (l *Learner) Slowness(instance int) float64 { return l.hosts[instance].slowness }

// Tried reports whether an instance has done enough work for its Slowness to be more than a guess.
func (l *Learner) Tried(instance int) bool { return l.hosts[instance].evidence > l.typical/8 }
