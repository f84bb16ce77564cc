package sim

import (
	"cmp"
	"fmt"
	"io"
	"math/rand"
	"strings"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/input/scenario"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/policy/emulate"
)

// The paper's two operators, and a keyed rule whose windows cannot move.
const (
	overtake = `RULE overtake SEQUENCE (slow_in, EACH fast_in, fast_out, slow_out)
		DEFINE slow_in AS checkpoint = 'L1', fast_in AS checkpoint = 'L1',
			fast_out AS checkpoint = 'L2' AND plate = fast_in.plate, slow_out AS checkpoint = 'L2' AND plate = slow_in.plate
		UNTIL checkpoint = 'L2' AND plate = slow_in.plate WITHIN 30m
		MEASURES fast_in.plate AS overtaker, slow_in.plate AS overtaken`
	wanted = `RULE wanted SEQUENCE (request, EACH sighting)
		DEFINE request AS type = 'request', sighting AS type = 'face' AND l2_distance(embedding, request.embedding) < 0.5
		WITHIN 10s MEASURES request.id AS request, sighting.id AS face`
	watched = `RULE watched PARTITION BY key SEQUENCE (watch, EACH first, second)
		DEFINE watch AS type = 'watch', first AS type = 'reading', second AS type = 'reading' WITHIN 5m`
)

// reference is a workload that needs no input.
type reference struct {
	name   string
	rule   string
	cost   emulate.Workload
	events func(name string, seed int64, length time.Duration) (read func() []event.Event, err error)
}

var references = []reference{
	{"traffic", overtake, emulate.Traffic, fromScenario},
	{"faces", wanted, emulate.Faces, fromScenario},
	{"faces-surge", wanted, emulate.Faces, fromScenario},
	{"hot-key", watched, readingCost, hotKey},
}

// References lists the workloads that Reference makes.
func References() string {
	var names []string
	for _, r := range references {
		names = append(names, r.name)
	}
	return strings.Join(append(names, randomName), ", ")
}

// Reference makes a workload of some length, or of its own if that is 0.
func Reference(name string, seed int64, length time.Duration, limit int) (*Workload, error) {
	if name == randomName {
		return random(seed, length, limit)
	}
	for _, r := range references {
		if r.name != name {
			continue
		}
		rules, err := rule.Compile([]rule.Source{{Name: name, Text: r.rule}})
		if err != nil {
			return nil, err
		}
		next, err := r.events(name, seed, length)
		if err != nil {
			return nil, err
		}
		return FromEvents(Events{Rules: rules, Cost: r.cost, Limit: limit, Read: func() ([]event.Event, error) {
			if events := next(); len(events) > 0 {
				return events, nil
			}
			return nil, io.EOF
		}})
	}
	return nil, fmt.Errorf("no workload is named %q; there are %s", name, References())
}

func fromScenario(name string, seed int64, length time.Duration) (func() []event.Event, error) {
	g, err := scenario.New(name, scenario.Options{Seed: seed, Duration: length})
	return func() []event.Event { return g.Next(512) }, err
}

// hotKey gives an hour of 40 watches and 40 readings a second, as Poisson
// processes. Watches fall evenly on 1,000 keys, and half of the readings on
// key 0, which so carries half of the load.
func hotKey(_ string, seed int64, length time.Duration) (func() []event.Event, error) {
	const keys, rate = 1000, 80
	random, shape := rand.New(rand.NewSource(seed)), &event.Shape{Names: []string{"type", "key"}}
	end := int64(cmp.Or(length, time.Hour))
	var last event.Event
	return func() (events []event.Event) {
		for len(events) < 512 {
			last.Seq, last.Time = last.Seq+1, last.Time+int64(random.ExpFloat64()/rate*float64(time.Second))
			if last.Time > end {
				break
			}
			kind, key := "reading", 0
			switch random.Intn(4) {
			case 0, 1:
				kind, key = "watch", random.Intn(keys)
			case 2:
				key = 1 + random.Intn(keys-1)
			}
			last.Shape, last.Values = shape, []event.Value{event.Text(kind), event.Int(int64(key))}
			events = append(events, last)
		}
		return events
	}, nil
}

func readingCost(seq uint64, opens bool, load emulate.Load) time.Duration {
	if opens {
		return time.Duration(load.Windows) * 10 * time.Microsecond
	}
	return time.Duration(load.Windows) * emulate.Around(6*time.Millisecond, seq)
}

// PerWindow returns costs that are within a fifth of a mean, for any event in each window.
func PerWindow(mean time.Duration) emulate.Workload {
	return func(seq uint64, _ bool, load emulate.Load) time.Duration {
		return time.Duration(load.Windows) * emulate.Around(mean, seq)
	}
}
