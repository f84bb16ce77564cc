package main

import (
	"fmt"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/cep/cep/scripts/page"
)

// gains sets the model's Γ⁻ and Γ⁺ beside the measured ones, by the number of bins.
func gains() error {
	type pair struct {
		Growth float64 `json:"gamma_minus_s"`
		Relief float64 `json:"gamma_plus_s"`
	}
	type prediction struct {
		Mean struct{ Predicted, Measured pair } `json:"mean_batch"`
	}
	bins := []float64{1, 2, 4, 8, 16, 32}
	t := page.Table{{"seconds", "measured", "1 bin", "2", "4", "8", "16", "32"}}
	var growths, reliefs []*plot.Plot
	for _, batch := range []string{"traffic --batch 200", "faces --batch 8"} {
		var growth, relief plotter.XYs
		var measured pair
		for _, n := range bins {
			p, err := ask[prediction]("cep-model predict --json --workload %s --seed %d --bins %g", batch, seeds[0], n)
			if err != nil {
				return err
			}
			mean := p[0].Mean
			growth, relief = append(growth, plotter.XY{X: n, Y: mean.Predicted.Growth}), append(relief, plotter.XY{X: n, Y: mean.Predicted.Relief})
			measured = mean.Measured
		}
		show := func(symbol, drawn string, predicted plotter.XYs, measured float64) *plot.Plot {
			row := []string{fmt.Sprintf("%s, `%s`", symbol, batch), fmt.Sprintf("%.1f", measured)}
			for _, point := range predicted {
				row = append(row, fmt.Sprintf("%.1f", point.Y))
			}
			t.Add(row...)
			p := newPlot(drawn+", "+batch, "bins", "seconds")
			p.X.Scale, p.X.Tick.Marker, p.Legend.Top = plot.LogScale{}, ticksAt(bins...), measured < 0
			addLine(p, "predicted", blue, predicted)
			addLevel(p, "measured", measured)
			p.Y.Min, p.Y.Max = min(p.Y.Min*1.1, 0), max(p.Y.Max*1.1, 0)
			return p
		}
		growths, reliefs = append(growths, show("Γ⁻", "Γ−", growth, measured.Growth)), append(reliefs, show("Γ⁺", "Γ+", relief, measured.Relief))
	}
	if err := t.Write(evaluation, "gains"); err != nil {
		return err
	}
	return save("gains", 170, growths, reliefs)
}

// alpha shows what the compensation factor trades.
func alpha() error {
	values := []float64{0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1}
	copies, peaks := newPlot("Communication", "α", "copies per event"), newPlot("Latency", "α", "peak ÷ bound")
	t := page.Table{{"α"}}
	for _, a := range values {
		t[0] = append(t[0], fmt.Sprint(a))
	}
	for i, s := range []setting{{"traffic", 1}, {"faces", 1.5}, {"faces-surge", 1.5}} {
		row := []string{s.String()}
		var sent, peak plotter.XYs
		for _, a := range values {
			runs, err := s.simulate(fmt.Sprint("--alpha ", a), "model")
			if err != nil {
				return err
			}
			r := runs["model"]
			row, sent, peak = append(row, r.cell()), append(sent, plotter.XY{X: a, Y: r.Copies}), append(peak, plotter.XY{X: a, Y: r.Peak / 1000 / s.bound})
		}
		t.Add(row...)
		colour := []color.Color{blue, green, amber}[i]
		addLine(copies, s.String(), colour, sent)
		addLine(peaks, "", colour, peak)
	}
	addLevel(peaks, "", 1)
	copies.Y.Min, copies.Y.Tick.Marker = 0, ticksAt(0, 1, 2, 3, 4, 5, 6, 7, 8)
	peaks.Y.Scale, peaks.Y.Tick.Marker = plot.LogScale{}, ticksAt(0.5, 1, 2, 5, 10, 20, 50)
	if err := t.Write(evaluation, "alpha"); err != nil {
		return err
	}
	return save("alpha", 230, []*plot.Plot{copies, peaks})
}

// timeline draws each minute's peak latency.
func timeline() error {
	type report struct {
		Timeline []struct {
			Time float64 `json:"time_s"`
			Peak float64 `json:"latency_max_ms"`
		}
	}
	var rows [][]*plot.Plot
	for _, s := range []setting{{"traffic", 1}, {"faces", 1.5}, {"faces-surge", 1.5}} {
		alpha, _, err := s.fitAlpha()
		if err != nil {
			return err
		}
		p := newPlot(s.String(), "minutes", "peak latency, s")
		for i, name := range []string{"reactive", "model", "auto"} {
			reports, err := ask[report]("cep-model report %s --seed %d --alpha %g --scheduler %s", s.flags(), seeds[0], alpha, name)
			if err != nil {
				return err
			}
			var points plotter.XYs
			for _, m := range reports[0].Timeline {
				points = append(points, plotter.XY{X: m.Time / 60, Y: m.Peak / 1000})
			}
			if name == "model" {
				name = fmt.Sprint("model, α = ", alpha)
			}
			addLine(p, name, []color.Color{silver, amber, blue}[i], points).Width = 1
		}
		addLevel(p, "bound", s.bound)
		p.Y.Min, p.X.Min, p.X.Max, p.X.Tick.Marker = 0, 0, 216, ticksAt(0, 30, 60, 90, 120, 150, 180)
		rows = append(rows, []*plot.Plot{p})
	}
	return save("latency", 170, rows...)
}
