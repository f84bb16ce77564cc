package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/cep/cep/scripts/page"
)

var benchmarkLine = regexp.MustCompile(`(?m)^Benchmark(\S+?)(?:-\d+)?\s+\d+\s+([\d.]+) ns/op`)

// overhead runs the schedulers' Go benchmarks, and takes the median of three.
func overhead() error {
	out, _, err := shell("go test ./lib/internal/policy/schedule -run '^$' -bench . -benchtime 300ms -count 3")
	if err != nil {
		return err
	}
	all := map[string][]float64{}
	for _, match := range benchmarkLine.FindAllStringSubmatch(string(out), -1) {
		nanoseconds, _ := strconv.ParseFloat(match[2], 64)
		all[match[1]] = append(all[match[1]], nanoseconds)
	}
	median := func(name string) float64 {
		if len(all[name]) == 0 {
			err = fmt.Errorf("there is no benchmark %s", name)
			return 0
		}
		return slices.Sorted(slices.Values(all[name]))[len(all[name])/2]
	}
	t := page.Table{{"", "nanoseconds"}}
	for _, row := range [][2]string{
		{"`model`: a decision, with 8 bins", "ModelDecision/bins=8"},
		{"`model`: the statistics of an event, their share of the binning included", "ModelUpdate/bins=8"},
		{"`auto`: a decision, with 1,000 instances and a million windows of 100,000 keys", "AutoDecision/keyed"},
		{"`auto`: the same with one key, spread over most of the instances", "AutoDecision/unkeyed"},
		{"`auto`: the same with windows that are only their openers", "AutoDecision/movable"},
		{"`auto` without `--latency`: all its calls for an event that opens a window", "Throughput"},
	} {
		t.Add(row[0], fmt.Sprintf("%.0f", median(row[1])))
	}
	bins := []float64{2, 8, 32, 128}
	var plots []*plot.Plot
	for _, name := range []string{"Decision", "Update"} {
		var points plotter.XYs
		for _, n := range bins {
			points = append(points, plotter.XY{X: n, Y: median(fmt.Sprintf("Model%s/bins=%g", name, n))})
		}
		p := newPlot("model: one "+strings.ToLower(name), "bins", "nanoseconds")
		addLine(p, "", blue, points)
		p.X.Scale, p.X.Tick.Marker, p.Y.Min, p.Y.Max = plot.LogScale{}, ticksAt(bins...), 0, p.Y.Max*1.2
		plots = append(plots, p)
	}
	if err != nil {
		return err
	}
	if err := t.Write(evaluation, "overhead"); err != nil {
		return err
	}
	return save("overhead", 180, plots)
}
