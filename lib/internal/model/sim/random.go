package sim

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"math/rand"
	"slices"
	"strings"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/policy/emulate"
)

// The workload "random" draws its rate's shape, its keys, its rules, the length
// of its windows and the spread of its costs from its seed. Its costs are then
// scaled to take a drawn part of RandomBound on RandomInstances that share all work evenly.
const (
	randomName      = "random"
	RandomBound     = time.Second
	RandomInstances = 8
)

// dice draws a workload's parts.
type dice struct{ *rand.Rand }

// between draws evenly on a scale of logarithms.
func (d dice) between(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

func pick[T any](d dice, choices []T) T { return choices[d.Intn(len(choices))] }

// ruleForm is a rule over events of the types a and b. Its text has places for the keys, the window's time, and its events.
type ruleForm struct{ name, text string }

const (
	defineAB      = " DEFINE a AS type = 'a', b AS type = 'b' AND v > a.v"
	sameAsOpener  = "type = 'b' AND v = a.v"
	withinSeconds = " WITHIN {time}"
)

var ruleForms = []ruleForm{
	{"pairs", "{keys} SEQUENCE (a, EACH b)" + defineAB + withinSeconds},
	{"three steps", "{keys} SEQUENCE (a, b, c)" + defineAB + ", c AS type = 'b' AND v = b.v" + withinSeconds},
	{"loop", "{keys} SEQUENCE (a, b+, c)" + defineAB + ", c AS " + sameAsOpener + withinSeconds},
	{"absence", "{keys} SEQUENCE (a, NOT b) DEFINE a AS type = 'a', b AS " + sameAsOpener + withinSeconds},
	{"branches", "{keys} SEQUENCE (a, EACH b, c)" + defineAB + ", c AS type = 'b' AND v = b.v" + withinSeconds},
	{"UNTIL", "{keys} SEQUENCE (a, b, c)" + defineAB + ", c AS type = 'b' AND v = b.v UNTIL " + sameAsOpener + withinSeconds},
	{"n EVENTS", "{keys} SEQUENCE (a, b, c)" + defineAB + ", c AS type = 'b' AND v = b.v WITHIN {events} EVENTS"},
	{"MATCH_RECOGNIZE", "MATCH_RECOGNIZE ({keys} MEASURES a.v AS v PATTERN (a b+ c)" + withinSeconds + " DEFINE a AS type = 'a', b AS v <> a.v, c AS v = a.v)"},
	// The matcher of a MATCH_RECOGNIZE without WITHIN ends its windows as this UNTIL does: all of a key's at once.
	{"no deadline", "{keys} SEQUENCE (a, b+, c)" + defineAB + ", c AS type = 'b' AND v = 0 UNTIL type = 'b' AND v = 0 WITHIN 1d"},
}

// costSpread gives the work of an arrival, in any unit, given a draw from the standard normal distribution.
type costSpread struct {
	name string
	work func(opens bool, load emulate.Load, normal float64) float64
}

func logNormal(deviation, normal float64) float64 {
	return math.Exp(deviation*normal - deviation*deviation/2)
}

var costSpreads = []costSpread{
	{"even costs", func(_ bool, l emulate.Load, n float64) float64 { return float64(l.Windows) * logNormal(0.1, n) }},
	{"costs that vary by event", func(_ bool, l emulate.Load, n float64) float64 { return float64(l.Windows) * logNormal(0.5, n) }},
	{"costs that vary by call", func(_ bool, l emulate.Load, n float64) float64 {
		calls := float64(l.Windows) // each with a deviation of twice the mean
		return calls * logNormal(math.Sqrt(math.Log1p(4/max(calls, 1))), n)
	}},
	{"cheap openers", func(opens bool, l emulate.Load, n float64) float64 {
		if opens {
			return float64(l.Windows) / 1000
		}
		return float64(l.Windows) * logNormal(0.2, n)
	}},
	{"costs that grow with a window", func(_ bool, l emulate.Load, n float64) float64 {
		return (float64(l.Windows) + float64(l.Positions)) * logNormal(0.2, n)
	}},
	{"costs that windows share", func(_ bool, l emulate.Load, n float64) float64 {
		return float64(4*min(l.Windows, 1)+l.Windows) * logNormal(0.2, n)
	}},
}

// random makes the workload of a seed.
func random(seed int64, length time.Duration, limit int) (*Workload, error) {
	d := dice{rand.New(rand.NewSource(seed))}
	seconds, rate, scope := cmp.Or(length, 15*time.Minute).Seconds(), d.between(3, 30), d.between(4, 120)
	shape, skew, spread := pick(d, rateShapes), pick(d, keySkews), pick(d, costSpreads)
	forms := []ruleForm{pick(d, ruleForms)}
	for several := d.Intn(6) == 0; several && len(forms) < 2+d.Intn(3); {
		forms = append(forms, pick(d, ruleForms))
	}
	others := shape.times(d, rate, seconds)
	openerRate, openers := min(d.between(16, 200)/scope, rate), poisson
	if d.Intn(3) == 0 {
		openers = shape.times
	}
	rows := int(rate*scope) + 2
	events := drawEvents(d, openers(d, openerRate, seconds), others, skew.keys(d, seconds), rows)

	var names, texts []string
	for i, form := range forms {
		fill := strings.NewReplacer("{keys}", skew.clause, "{time}", fmt.Sprintf("%.0fms", 1000*scope/float64(i+1)), "{events}", fmt.Sprint(rows))
		names, texts = append(names, form.name), append(texts, fill.Replace(form.text))
	}
	rules, err := rule.Compile([]rule.Source{{Name: "random", Text: strings.Join(texts, ";")}})
	if err != nil {
		return nil, err
	}
	w, err := FromEvents(Events{Rules: rules, Limit: limit, Read: func() (all []event.Event, err error) {
		if all, events = events, nil; all == nil {
			err = io.EOF
		}
		return all, err
	}})
	if err != nil {
		return nil, err
	}
	w.About = fmt.Sprintf("%s; %s; %s; windows of %.0f s; %s", shape.name, skew.name, strings.Join(names, " and "), scope, spread.name)
	w.drawCosts(d, spread)
	return w, nil
}

// drawEvents gives events of type a and of type b at those seconds. One b in so many has a given value.
func drawEvents(d dice, as, bs []float64, key func(second float64) int, values int) (events []event.Event) {
	shape := &event.Shape{Names: []string{"type", "k", "v"}}
	for i, second := range slices.Concat(as, bs) {
		kind := "b"
		if i < len(as) {
			kind = "a"
		}
		events = append(events, event.Event{Time: int64(second * 1e9), Shape: shape,
			Values: []event.Value{event.Text(kind), event.Int(int64(key(second))), event.Int(int64(d.Intn(values)))}})
	}
	slices.SortStableFunc(events, func(a, b event.Event) int { return cmp.Compare(a.Time, b.Time) })
	for i := range events {
		events[i].Seq = uint64(i + 1)
	}
	return events
}

// drawCosts scales a spread of costs, by bisection, until an even sharing of the work peaks at a drawn part of the bound.
func (w *Workload) drawCosts(d dice, spread costSpread) {
	normals := make([]float64, len(w.Arrivals))
	for i := range normals {
		normals[i] = d.NormFloat64()
	}
	work := func(i int, load emulate.Load) float64 { return spread.work(w.Arrivals[i].Opens, load, normals[i]) }
	shares := make([]float64, len(w.Arrivals))
	for i, load := range w.loads() {
		if windows := (load.Windows + RandomInstances - 1) / RandomInstances; windows > 0 {
			// A partition with few windows keeps only some of the instances busy.
			share := emulate.Load{Windows: windows, Positions: load.Positions * uint64(windows) / uint64(load.Windows)}
			shares[i] = work(i, share) * min(float64(load.Windows)/RandomInstances+0.25, 1)
		}
	}
	peak, low, high := d.between(0.15, 0.75)*RandomBound.Seconds(), 1e-12, 1e3
	for high > 1.01*low {
		unit := math.Sqrt(low * high)
		if w.passing(peak, func(i int) float64 { return unit * shares[i] }) > 0 {
			high = unit
		} else {
			low = unit
		}
	}
	w.Cost = func(i int, load emulate.Load) time.Duration { return time.Duration(low * work(i, load) * 1e9) }
}
