package report

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/cep/cep/lib/internal/model/study"
)

// chart is a plot and its size in points.
type chart struct {
	*plot.Plot
	width, height vg.Length
	key           *plot.Legend // stands beside the data, where the plot's own legend would cover it
	seconds       float64      // the length of its time axis, or 0 if it has none
}

// Every chart over time draws its data between these margins, whatever the width
// of its labels, so that one instant is at one place on all. The right one holds the legend.
const leftMargin, rightMargin = 62, 70

// palette is Okabe and Ito's, which the colour-blind can tell apart.
var palette = []color.RGBA{
	{0, 114, 178, 255}, {230, 159, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255},
	{86, 180, 233, 255}, {213, 94, 0, 255}, {240, 228, 66, 255}, {120, 120, 120, 255},
}

var alarming = palette[5]

func newChart(x, y string, width, height vg.Length) chart {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = x, y
	key := plot.NewLegend()
	key.Top, key.Left, key.TextStyle.Font.Size, key.Padding, key.ThumbnailWidth = true, true, 10, 3, 14
	p.X.Tick.Marker, p.Y.Tick.Marker = plot.TickerFunc(plainTicks), plot.TickerFunc(plainTicks)
	p.Title.Padding = 6
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, color.Gray{230}
	p.Add(grid)
	return chart{Plot: p, key: &key, width: width, height: height}
}

// plainTicks leaves out the trailing zeros of the usual ones.
func plainTicks(low, high float64) []plot.Tick {
	ticks := plot.DefaultTicks{}.Ticks(low, high)
	for i, tick := range ticks {
		if !tick.IsMinor() {
			ticks[i].Label = threeDigits(tick.Value)
		}
	}
	return ticks
}

func (r *Report) overTime(y string) chart {
	c := newChart("seconds", y, 720, 210)
	c.seconds, c.Y.Min = max(r.Run.Seconds, 1e-3), 0
	return c
}

// place returns the part of a canvas in which to draw the chart.
func (c chart) place(canvas draw.Canvas) draw.Canvas {
	area := draw.Crop(canvas, 0, -12, 0, -6)
	if c.seconds == 0 {
		return area
	}
	c.X.Min, c.X.Max = 0, c.seconds
	for range 3 { // the room that the library leaves for the last label changes a little with the area
		data := c.DataCanvas(area)
		area = draw.Crop(area, leftMargin-data.Min.X, c.width-rightMargin-data.Max.X, 0, 0)
	}
	return area
}

func (c chart) svg() (string, error) {
	canvas := vgsvg.New(c.width, c.height)
	whole := draw.New(canvas)
	c.Draw(c.place(whole))
	c.key.Draw(draw.Crop(whole, c.width-rightMargin+10, 0, 0, -6))
	var out bytes.Buffer
	_, err := canvas.WriteTo(&out)
	return string(out.Bytes()[max(bytes.Index(out.Bytes(), []byte("<svg")), 0):]), err
}

func (c chart) line(name string, colour color.Color, points plotter.XYs) *plotter.Line {
	line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: colour, Width: 1.2}}
	if len(points) > 0 {
		c.Add(line)
	}
	if name != "" {
		c.key.Add(name, line)
	}
	return line
}

func (r *Report) series(figure func(study.Moment) *float64) (points plotter.XYs) {
	for _, m := range r.Timeline {
		if y := figure(m); y != nil {
			points = append(points, plotter.XY{X: m.Time, Y: *y})
		}
	}
	return points
}

func (r *Report) latencyChart() chart {
	c := r.overTime("latency, ms")
	c.line("peak", palette[0], r.series(func(m study.Moment) *float64 { return m.LatencyMax }))
	c.line("median", palette[2], r.series(func(m study.Moment) *float64 { return m.LatencyP50 }))
	if r.Bound > 0 {
		c.line("bound", alarming, plotter.XYs{{Y: r.Bound}, {X: r.Run.Seconds, Y: r.Bound}}).Dashes = []vg.Length{5, 3}
	}
	c.Y.Max *= 1.05
	return c
}

func (r *Report) copiesChart() chart {
	c := r.overTime("copies per event")
	c.line("", palette[0], r.series(func(m study.Moment) *float64 { return m.CopiesPerEvent }))
	c.Y.Max *= 1.05
	return c
}

// windowsChart stacks the instances, the first at the bottom. Many share a band.
func (r *Report) windowsChart() chart {
	c := r.overTime("open windows")
	each := (r.Instances + len(palette) - 1) / len(palette)
	for band := (r.Instances - 1) / each; band >= 0; band-- {
		first, end := band*each, min((band+1)*each, r.Instances)
		name := fmt.Sprint(first + 1)
		if end > first+1 {
			name = fmt.Sprintf("%d–%d", first+1, end)
		}
		area := c.line(name, palette[band], r.series(func(m study.Moment) *float64 {
			sum := 0.0
			for _, windows := range m.Windows[:end] {
				sum += windows
			}
			return &sum
		}))
		area.FillColor, area.Width = palette[band], 0
	}
	return c
}

func (r *Report) gainCharts() (growth, relief, peaks chart) {
	compare := func(title string, figure func(study.Gains) float64) chart {
		c := newChart("measured, s", "predicted, s", 236, 236)
		c.Title.Text = title
		points := &plotter.Scatter{GlyphStyle: draw.GlyphStyle{Color: color.NRGBA{0, 114, 178, 140}, Radius: 2, Shape: draw.CircleGlyph{}}}
		low, high := 0.0, 0.0
		for _, b := range r.Batches {
			x, y := figure(b.Measured), figure(b.Predicted)
			points.XYs, low, high = append(points.XYs, plotter.XY{X: x, Y: y}), min(low, x, y), max(high, x, y)
		}
		c.line("", palette[7], plotter.XYs{{X: low, Y: low}, {X: high, Y: high}}).Width = 0.6
		c.Add(points)
		return c
	}
	return compare("Γ−, which grows the queue", func(g study.Gains) float64 { return g.Growth }),
		compare("Γ+, which drains it", func(g study.Gains) float64 { return g.Relief }),
		compare("queue peak", func(g study.Gains) float64 { return g.QueuePeak })
}

// schedulersChart has a bar of copies for each, in another colour if it does not keep the bound.
func (r *Report) schedulersChart() chart {
	c := newChart("copies per event", "", 720, vg.Length(50+22*len(r.Schedulers)))
	var names []string
	for _, run := range slices.Backward(r.Schedulers) {
		bar := &plotter.BarChart{Values: plotter.Values{run.CopiesPerEvent}, Width: 13, Horizontal: true, XMin: float64(len(names)), Color: palette[0]}
		if run.OverBound != nil && !study.Keeps(run) {
			bar.Color = alarming
		}
		c.Add(bar)
		names = append(names, run.Scheduler)
	}
	c.NominalY(names...)
	c.X.Min, c.X.Max = 0, math.Ceil(c.X.Max)
	return c
}
