package main

import (
	"fmt"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

// example draws the worked example of docs/scheduling.md: the same eight gains in three orders.
func example() error {
	const gain = 100.0 // milliseconds, up for a face and down for any other event
	var row []*plot.Plot
	for i, order := range []string{"FFFFoooo", "FFooFFoo", "FoFoFoFo"} {
		var names []string
		var queue plotter.XYs
		p := newPlot("", "F: face, o: other event", "")
		p.Legend.Left, p.Legend.XOffs = true, 10
		waiting, peak, growth, relief := 0.0, 0.0, 0.0, 0.0
		for at, kind := range order {
			bar := &plotter.BarChart{Values: plotter.Values{gain}, Width: 12, XMin: float64(at), Color: amber}
			if kind == 'o' {
				bar.Values[0], bar.Color = -gain, green
			}
			if p.Add(bar); i == 2 && at < 2 {
				p.Legend.Add([]string{"gain, in Γ−", "gain, in Γ+"}[at], bar)
			}
			waiting = max(waiting+bar.Values[0], 0)
			peak, growth, relief = max(peak, waiting), growth+max(bar.Values[0], 0), relief+min(bar.Values[0], 0)
			names, queue = append(names, string(kind)), append(queue, plotter.XY{X: float64(at), Y: waiting})
		}
		if line := addLine(p, "", blue, queue); i == 2 {
			p.Legend.Add("queue after the event", line)
		}
		p.NominalX(names...)
		p.Title.Text = fmt.Sprintf("peak %g ms, α = %g", peak, (growth-peak)/-relief)
		p.Y.Min, p.Y.Max, p.Y.Tick.Marker = -gain, growth, ticksAt(-100, 0, 100, 200, 300, 400)
		row = append(row, p)
	}
	row[0].Y.Label.Text = "milliseconds"
	return save("example", 210, row)
}
