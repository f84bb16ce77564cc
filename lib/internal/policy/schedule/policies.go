package schedule

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cep/cep/lib/internal/policy/latency"
)

// Options tune the policies. The zero value asks for throughput.
type Options struct {
	Bound time.Duration // on the latency of a copy; 0 if there is none

	// The paper's controller.
	Alpha        *float64      // the compensation factor α; if nil, that of Parameters, or else the heuristic's
	Bins         int           // 0 for DefaultBins
	DeltaArrival float64       // standard deviations by which inter-arrival times are shortened
	DeltaCost    float64       // and costs lengthened
	Monitor      time.Duration // how far back the statistics reach, in stream time; 0 for DefaultMonitor

	Threshold  time.Duration       // the latency at which reactive moves on; 0 for a quarter of Bound
	Parameters *latency.Parameters // of an earlier run, or nil

	Warn func(format string, a ...any) // may be nil
}

// GivenAlpha returns the α of the flag or of the parameters, or nil if it is left to the heuristic.
func (o *Options) GivenAlpha() *float64 {
	if o.Alpha == nil && o.Parameters != nil {
		return o.Parameters.Alpha
	}
	return o.Alpha
}

// The defaults of Options, and of the flags that set them.
const (
	Default        = "auto"
	DefaultBins    = 8
	DefaultMonitor = time.Minute
)

// policy is one row of the table of schedulers.
type policy struct {
	name    string
	counted bool // its name is followed by ":N"
	build   func(b *Board, o Options, n int) Scheduler
}

var policies = []policy{
	{name: "auto", build: newAuto},
	{name: "model", build: newModel},
	{name: "reactive", build: newReactive},
	{name: "batch", counted: true, build: newBatch},
	{name: "round-robin", build: newRoundRobin},
}

// Names lists the policies as a user writes them.
func Names() []string {
	var names []string
	for _, p := range policies {
		if p.counted {
			p.name += ":N"
		}
		names = append(names, p.name)
	}
	return names
}

// ErrUnknown is a name that no policy has.
var ErrUnknown = errors.New("unknown scheduler")

// Check returns the error that New would give for a name.
func Check(name string) error {
	_, _, err := lookUp(name)
	return err
}

// New returns the named policy; "" is the default. The board must already have its rules and instances.
func New(name string, board *Board, o Options) (Scheduler, error) {
	p, n, err := lookUp(name)
	if err != nil {
		return nil, err
	}
	if o.Warn == nil {
		o.Warn = func(string, ...any) {}
	}
	if o.Bins == 0 {
		o.Bins = DefaultBins
	}
	if o.Monitor == 0 {
		o.Monitor = DefaultMonitor
	}
	if err := checkParameters(board, o); err != nil {
		return nil, err
	}
	s := p.build(board, o, n)
	if name == "" && !board.TwoWay {
		s = pinOpenEnded(s, board)
	}
	return s, nil
}

func checkParameters(b *Board, o Options) error {
	if o.Parameters == nil {
		return nil
	}
	fitted := o.Parameters.Rules
	if len(fitted) != len(b.Rules) {
		return fmt.Errorf("--model was fitted to %d rules, and this run has %d; fit a trace of these rules", len(fitted), len(b.Rules))
	}
	for i, r := range b.Rules {
		if r.Name != fitted[i] {
			o.Warn("--model was fitted to rule %q, and is used for rule %q", fitted[i], r.Name)
		}
	}
	return nil
}

// withoutModel returns the stand-in for a policy that predicts latency, if it lacks a bound or costs to go on.
func withoutModel(name string, b *Board, o Options) Scheduler {
	switch {
	case o.Bound == 0:
		o.Warn("scheduler %s needs --latency; working from batches", name)
	case !b.TwoWay && o.Parameters == nil:
		o.Warn("one-way lanes report no costs, so --latency needs --model FILE, from cep-model fit; working from batches")
	default:
		return nil
	}
	return newThroughput(b)
}

func lookUp(name string) (policy, int, error) {
	if name == "" {
		name = Default
	}
	base, count, counted := strings.Cut(name, ":")
	for _, p := range policies {
		switch {
		case p.name != base || counted && !p.counted:
		case !p.counted:
			return p, 0, nil
		default:
			n, err := strconv.Atoi(count)
			if err != nil || n < 1 {
				return p, 0, fmt.Errorf("scheduler %q needs a number of windows from 1 up, as in %s:100", name, base)
			}
			return p, n, nil
		}
	}
	return policy{}, 0, fmt.Errorf("%w %q; use one of %s", ErrUnknown, name, strings.Join(Names(), ", "))
}
