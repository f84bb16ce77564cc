package main

import (
	"fmt"
	"image/color"
	"math"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/cep/cep/scripts/page"
)

var settings = []setting{
	{"traffic", 1}, {"traffic", 2}, {"traffic", 4}, {"faces", 0.75}, {"faces", 1.5}, {"faces", 3}, {"faces-surge", 1.5}, {"faces-surge", 3},
}

// batches are the fixed sizes among which the best is sought.
func (s setting) batches() (names []string) {
	sizes := []int{2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20}
	if s.workload == "traffic" {
		sizes = []int{50, 75, 100, 125, 150, 175, 200, 225, 250, 300}
	}
	for _, n := range sizes {
		names = append(names, fmt.Sprint("batch:", n))
	}
	return names
}

// outcome is every scheduler on one setting. "fitted" is model with the α of fit, and "best batch" may be missing.
type outcome struct {
	setting
	runs  map[string]stats
	alpha string
}

func compare(s setting) (outcome, error) {
	runs, err := s.simulate("", append(s.batches(), "round-robin", "reactive", "model", "auto", "clairvoyant")...)
	if err != nil {
		return outcome{}, err
	}
	for _, name := range s.batches() {
		if best, some := runs["best batch"]; runs[name].Over <= tolerance && (!some || runs[name].Copies < best.Copies) {
			runs["best batch"] = runs[name]
		}
	}
	alpha, found, err := s.fitAlpha()
	if err != nil {
		return outcome{}, err
	}
	fitted, err := s.simulate(fmt.Sprint("--alpha ", alpha), "model")
	runs["fitted"] = fitted["model"]
	if !found {
		return outcome{s, runs, "none; 0 used"}, err
	}
	return outcome{s, runs, fmt.Sprint(alpha)}, err
}

func reference() error {
	paper := page.Table{{"workload, bound", "round-robin", "best fixed batch", "reactive", "model, heuristic α", "α from fit", "model, that α", "its worst seed", "fewer than round-robin"}}
	auto := newAutoTable()
	var outcomes []outcome
	for _, s := range settings {
		o, err := compare(s)
		if err != nil {
			return err
		}
		batch := "none is safe"
		if best, some := o.runs["best batch"]; some {
			batch = fmt.Sprintf("%.2f (of %s)", best.Copies, strings.TrimPrefix(best.Scheduler, "batch:"))
		}
		paper.Add(s.String(), o.runs["round-robin"].cell(), batch, o.runs["reactive"].cell(), o.runs["model"].cell(),
			o.alpha, o.runs["fitted"].cell(), percent(o.runs["fitted"].worstOver), percent(1-o.runs["fitted"].Copies/o.runs["round-robin"].Copies))
		auto.add(s.String(), s.bound, o.runs)
		outcomes = append(outcomes, o)
	}
	if err := paper.Write(evaluation, "paper"); err != nil {
		return err
	}
	if err := auto.withMean().Write(evaluation, "auto"); err != nil {
		return err
	}
	return save("copies", 270, []*plot.Plot{copiesPlot(outcomes)})
}

// autoTable holds auto to clairvoyant.
type autoTable struct {
	table page.Table
	logs  float64
}

func newAutoTable() *autoTable {
	return &autoTable{table: page.Table{{"workload, bound", "auto", "over the bound, at worst", "peak ÷ bound", "clairvoyant", "auto ÷ clairvoyant", "round-robin"}}}
}

func (t *autoTable) add(name string, bound float64, runs map[string]stats) {
	auto, ratio := runs["auto"], runs["auto"].Copies/runs["clairvoyant"].Copies
	t.logs += math.Log(ratio)
	t.table.Add(name, fmt.Sprintf("%.2f", auto.Copies), percent(max(auto.Over, auto.worstOver)), fmt.Sprintf("%.2f", auto.Peak/1000/bound),
		runs["clairvoyant"].cell(), fmt.Sprintf("%.2f", ratio), runs["round-robin"].cell())
}

func (t *autoTable) withMean() page.Table {
	return append(t.table, []string{"geometric mean", "", "", "", "", fmt.Sprintf("%.3f", math.Exp(t.logs/float64(len(t.table)-1))), ""})
}

// copiesPlot has a group of bars for each setting. A bar is hollow where more than 0.1% of copies passed the bound.
func copiesPlot(outcomes []outcome) *plot.Plot {
	p := newPlot("Copies per event on 8 instances (hollow: more than 0.1% of them over the bound)", "", "copies per event")
	series := []struct {
		key, name string
		colour    color.Color
	}{
		{"round-robin", "round-robin", silver}, {"best batch", "best fixed batch", pink}, {"fitted", "model, α from fit", amber},
		{"auto", "auto", blue}, {"clairvoyant", "clairvoyant", green},
	}
	var names []string
	for x, o := range outcomes {
		names = append(names, strings.Replace(o.String(), ", ", "\n", 1))
		for i, s := range series {
			run, some := o.runs[s.key]
			if !some {
				continue
			}
			bar := &plotter.BarChart{Values: plotter.Values{run.Copies}, XMin: float64(x), Width: 9, Offset: vg.Length(i-2) * 10.5, Color: s.colour}
			if bar.LineStyle.Color, bar.LineStyle.Width = s.colour, 1; run.Over > 10*tolerance {
				bar.Color = color.White
			}
			if p.Add(bar); x == 0 {
				p.Legend.Add(s.name, bar)
			}
		}
	}
	p.NominalX(names...)
	p.X.Max += 1.9 // room for the legend
	p.Y.Max, p.Y.Tick.Marker = 8.2, ticksAt(0, 1, 2, 4, 6, 8)
	return p
}

var yardsticks = []string{"auto", "clairvoyant", "round-robin"}

func harder() error {
	slow := newAutoTable()
	for _, s := range settings {
		runs, err := s.simulate("--slow 3", yardsticks...)
		if err != nil {
			return err
		}
		slow.add(s.String(), s.bound, runs)
	}
	if err := slow.withMean().Write(evaluation, "slow"); err != nil {
		return err
	}
	hot := setting{"hot-key", 1}
	runs, err := hot.simulate("", yardsticks...)
	if err != nil {
		return err
	}
	keys := page.Table{{hot.String(), "copies per event", "of the 999 other keys", "over the bound, at worst", "peak ÷ bound"}}
	for _, name := range yardsticks {
		r := runs[name]
		keys.Add(name, fmt.Sprintf("%.2f", r.Copies), fmt.Sprintf("%.3f", r.OtherKeys), percent(r.worstOver), fmt.Sprintf("%.2f", r.Peak/1000/hot.bound))
	}
	return keys.Write(evaluation, "hot-key")
}

func bursts() error {
	t := newAutoTable()
	for _, form := range []struct{ name, steps string }{{"`(a, EACH b)`", "block, EACH later"}, {"with state: `(a, EACH b, c)`", "block, EACH later, next"}} {
		for _, bound := range []float64{1, 2} {
			all, err := ask[stats](`cep-gen read "$TRADES" | cep-model simulate --json --cost 2ms --latency %gs --scheduler %s `+
				`-e 'SEQUENCE (%s) DEFINE block AS SIZE >= 1000, later AS PRICE > block.PRICE WITHIN 1m'`,
				bound, strings.Join(yardsticks, " --scheduler "), form.steps)
			if err != nil {
				return err
			}
			runs := map[string]stats{}
			for _, r := range all {
				runs[r.Scheduler] = r
			}
			t.add(fmt.Sprintf("%s, %g s", form.name, bound), bound, runs)
		}
	}
	return t.table.Write(evaluation, "trades")
}
