package report

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/cep/cep/lib/internal/model/sim"
	"github.com/cep/cep/lib/internal/model/study"
	"github.com/cep/cep/lib/internal/policy/cost"
	"github.com/cep/cep/lib/internal/policy/latency"
)

// Table is text in rows, under a title that may be empty.
type Table struct {
	Title  string
	Header []string
	Rows   [][]string
}

func (t *Table) add(cells ...string) { t.Rows = append(t.Rows, cells) }

// Seconds spells a time to three digits, in the unit that suits it.
func Seconds(s float64) string {
	units := []string{"s", "ms", "µs", "ns"}
	for ; s != 0 && math.Abs(s) < 0.9995 && len(units) > 1; units = units[1:] {
		s *= 1000
	}
	return threeDigits(s) + " " + units[0]
}

func threeDigits(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func milliseconds(ms *float64) string {
	if ms == nil {
		return "-"
	}
	return Seconds(*ms / 1000)
}

// Percent spells a share, or "-" for none.
func Percent(share *float64) string {
	if share == nil {
		return "-"
	}
	return threeDigits(*share*100) + "%"
}

// Schedulers compares runs of one workload.
func Schedulers(runs []*sim.Result) Table {
	t := Table{Header: []string{"scheduler", "copies per event", "over bound", "p50", "p99", "peak", "moves"}}
	for _, r := range runs {
		t.add(r.Scheduler, fmt.Sprintf("%.2f", r.CopiesPerEvent), Percent(r.OverBound),
			milliseconds(r.LatencyP50), milliseconds(r.LatencyP99), milliseconds(r.LatencyMax), fmt.Sprint(r.Moves))
	}
	return t
}

// Sizes compares runs of so many seconds on different numbers of instances.
func Sizes(runs []*sim.Result, seconds float64) Table {
	t := Table{Header: []string{"instances", "keeps the bound", "over bound", "p99", "peak", "copies per event", "copies a second", "network"}}
	for _, r := range runs {
		keeps, network := "no", "-"
		if study.Keeps(r) {
			keeps = "yes"
		}
		if r.BytesSent != nil {
			network = humanize.Bytes(uint64(float64(*r.BytesSent)/seconds)) + "/s"
		}
		t.add(fmt.Sprint(len(r.Instances)), keeps, Percent(r.OverBound), milliseconds(r.LatencyP99), milliseconds(r.LatencyMax),
			fmt.Sprintf("%.2f", r.CopiesPerEvent), threeDigits(float64(r.Copies)/seconds), network)
	}
	return t
}

// Parameters shows the bins, the cost curves and the windows.
func Parameters(p *latency.Parameters) []Table {
	arrivals := Table{Title: "Inter-arrival times", Header: []string{"weight", "mean", "deviation"}}
	for _, b := range p.Arrivals {
		arrivals.add(Percent(&b.Weight), Seconds(b.Mean), Seconds(b.Deviation))
	}
	costs := Table{Title: "Cost of an event in one window", Header: []string{"rule", "steps", "of all events", "weight", "mean", "deviation"}}
	for _, t := range p.Types {
		for _, b := range t.Costs {
			costs.add(p.Rules[t.Rule], steps(t.Type), Percent(&t.Share), Percent(&b.Weight), Seconds(b.Mean), Seconds(b.Deviation))
		}
	}
	curves := Table{Title: "Cost of an event on an instance", Header: []string{"rule", "steps", "fixed", "per window", "per row in a window"}}
	for _, c := range p.Curves {
		curves.add(p.Rules[c.Rule], steps(c.Type), Seconds(c.Fixed), Seconds(c.PerWindow), Seconds(c.PerPosition))
	}
	windows := Table{Title: "Windows", Header: []string{"scope", "shift", "open at once", "α by the heuristic"}}
	windows.add(Seconds(p.Scope), Seconds(p.Shift), fmt.Sprint(p.Open()), fmt.Sprintf("%.2f", p.Statistics.Alpha))
	return []Table{arrivals, costs, curves, windows}
}

// steps lists, from 1, the steps that a type of event could satisfy.
func steps(t cost.Type) string {
	var names []string
	for rest := t.Steps; rest != 0; rest &= rest - 1 {
		if step := bits.TrailingZeros64(rest); step == 63 {
			names = append(names, "UNTIL")
		} else {
			names = append(names, fmt.Sprint(step+1))
		}
	}
	if names == nil {
		return "none"
	}
	return strings.Join(names, ", ")
}

// Batches sets predicted gains beside measured ones.
func Batches(b study.Batches) Table {
	t := Table{
		Title: "Gains during the last window of a batch", Header: []string{""},
		Rows: [][]string{{"mean overlap θ̄"}, {"gains Γ⁻"}, {"gains Γ⁺"}, {"queue peak"}, {"latency peak"}},
	}
	column := func(heading string, g study.Gains) {
		t.Header = append(t.Header, heading)
		for i, cell := range []string{threeDigits(g.Overlap), Seconds(g.Growth), Seconds(g.Relief), Seconds(g.QueuePeak), Seconds(g.Peak)} {
			t.Rows[i] = append(t.Rows[i], cell)
		}
	}
	column(fmt.Sprintf("predicted for %d", b.Size), b.Overall)
	if b.Count > 0 {
		t.Title += fmt.Sprintf(", and for %d windows of the run", b.Count)
		column("mean predicted", b.Mean.Predicted)
		column("mean measured", b.Mean.Measured)
		column("worst: predicted", b.Worst.Predicted)
		column("worst: measured", b.Worst.Measured)
	}
	return t
}
