// Package scenario makes seeded workloads: the same options always give the
// same events. It has no clock and no I/O.
package scenario

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/cep/cep/lib/event"
)

// DefaultDuration is how long a scenario runs when its options set no end.
const DefaultDuration = 3 * time.Hour

// Epoch is when traffic and faces begin: 2026-01-01T00:00:00Z.
const Epoch = 1_767_225_600 * int64(time.Second)

// The rates that a scenario takes, and the longest that it runs. Beyond them
// times would not fit in 64 bits, or the vehicles on the road in memory.
const (
	minRate     = 1e-6
	maxRate     = 1e9
	maxTraffic  = 1e5
	maxDuration = 100 * 365 * 24 * time.Hour
)

// Options vary a scenario. A zero field means the scenario's own value, but for Seed.
type Options struct {
	Seed     int64
	Events   uint64        // end after so many events
	Duration time.Duration // end after so much event time
	Rate     float64       // mean arrivals a second, of what Kind.Arrivals names
}

// Kind describes a scenario.
type Kind struct {
	Name     string
	Summary  string
	Arrivals string  // what Options.Rate counts
	Rate     float64 // its default
	Fields   []string

	start   int64
	maxRate float64
	begin   func(seed int64, rate float64) process
}

// A process fills in the values of its next event, and returns the time from
// the scenario's start to that event. It never ends.
type process interface {
	next(values []event.Value) time.Duration
}

var faceFields = []string{"type", "id", "person", "embedding"}

// Kinds lists the scenarios.
var Kinds = []Kind{
	{"traffic", "vehicles that pass checkpoints L1 and L2", "vehicles", meanTraffic, []string{"checkpoint", "plate"}, Epoch, maxTraffic, newTraffic},
	{"faces", "requests for a person, and faces from a camera", "requests", 1, faceFields, Epoch, maxRate, newFaces(1)},
	{"faces-surge", "faces, with three times as many in every tenth minute", "requests", 1, faceFields, Epoch, maxRate, newFaces(3)},
	{"ticks", "prices of 100 symbols, each a random walk", "ticks", 1000, []string{"ts", "symbol", "price", "volume"}, 0, maxRate, newTicks},
}

// Generator gives a scenario's events in order.
type Generator struct {
	Shape *event.Shape // of every event

	process  process
	start    int64
	events   uint64
	duration time.Duration
	seq      uint64
	elapsed  time.Duration

	batch  []event.Event
	values []event.Value
}

// New starts the scenario of that name.
func New(name string, o Options) (*Generator, error) {
	var names []string
	for _, kind := range Kinds {
		if kind.Name == name {
			return kind.generator(o)
		}
		names = append(names, kind.Name)
	}
	return nil, fmt.Errorf("no scenario is named %q; there are %s", name, strings.Join(names, ", "))
}

func (k Kind) generator(o Options) (*Generator, error) {
	if o.Rate == 0 {
		o.Rate = k.Rate
	}
	switch {
	case !(o.Rate >= minRate && o.Rate <= k.maxRate):
		return nil, fmt.Errorf("--rate %g: %s takes from %g to %g %s a second", o.Rate, k.Name, minRate, k.maxRate, k.Arrivals)
	case o.Duration < 0 || o.Duration > maxDuration:
		return nil, fmt.Errorf("--duration %s: a scenario runs for at most 100 years", o.Duration)
	case o.Duration == 0 && o.Events == 0:
		o.Duration = DefaultDuration
	case o.Duration == 0:
		o.Duration = maxDuration
	}
	if o.Events == 0 {
		o.Events = math.MaxUint64
	}
	return &Generator{
		Shape:    &event.Shape{Source: k.Name, Names: k.Fields},
		process:  k.begin(o.Seed, o.Rate),
		start:    k.start,
		events:   o.Events,
		duration: o.Duration,
	}, nil
}

// Next returns up to n more events, numbered from 1, and none at the end. The
// next call reuses the slices, but single values stay good.
func (g *Generator) Next(n int) []event.Event {
	width := len(g.Shape.Names)
	if len(g.values) < n*width {
		g.values = make([]event.Value, n*width)
	}
	g.batch = g.batch[:0]
	for free := g.values; len(g.batch) < n && g.seq < g.events; free = free[width:] {
		values := free[:width:width]
		elapsed := g.process.next(values)
		if elapsed > g.duration {
			g.events = g.seq
			break
		}
		g.seq, g.elapsed = g.seq+1, elapsed
		g.batch = append(g.batch, event.Event{Seq: g.seq, Time: g.start + int64(elapsed), Shape: g.Shape, Values: values})
	}
	return g.batch
}

// Share returns how much of the scenario has been given, from 0 to 1.
func (g *Generator) Share() float64 {
	return max(float64(g.seq)/float64(max(g.events, 1)), float64(g.elapsed)/float64(g.duration))
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
