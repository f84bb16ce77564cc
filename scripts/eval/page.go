package main

import (
	"bytes"
	"fmt"
	"image/color"
	"os"
	"path/filepath"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

const evaluation = "docs/evaluation.md"

var (
	blue   = color.RGBA{0, 114, 178, 255}
	amber  = color.RGBA{230, 159, 0, 255}
	green  = color.RGBA{0, 158, 115, 255}
	pink   = color.RGBA{204, 121, 167, 255}
	red    = color.RGBA{213, 94, 0, 255}
	silver = color.RGBA{170, 170, 170, 255}
)

func newPlot(title, x, y string) *plot.Plot {
	plot.DefaultFont = font.Font{Typeface: "Liberation", Variant: "Sans"}
	p := plot.New()
	p.Title.Text, p.Title.Padding, p.X.Label.Text, p.Y.Label.Text = title, 4, x, y
	p.Legend.Top, p.Legend.TextStyle.Font.Size, p.Legend.Padding = true, 10, 2
	return p
}

func addLine(p *plot.Plot, name string, colour color.Color, points plotter.XYs) *plotter.Line {
	line := &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: colour, Width: 1.4}}
	if p.Add(line); name != "" {
		p.Legend.Add(name, line)
	}
	return line
}

// addLevel draws a dashed line across a plot that has its data.
func addLevel(p *plot.Plot, name string, y float64) {
	addLine(p, name, red, plotter.XYs{{X: p.X.Min, Y: y}, {X: p.X.Max, Y: y}}).Dashes = []vg.Length{5, 3}
}

// ticksAt labels an axis at just these values.
func ticksAt(values ...float64) (ticks plot.ConstantTicks) {
	for _, v := range values {
		ticks = append(ticks, plot.Tick{Value: v, Label: fmt.Sprint(v)})
	}
	return ticks
}

// save writes rows of plots as one picture, beside the page.
func save(name string, rowHeight vg.Length, rows ...[]*plot.Plot) error {
	canvas := vgsvg.New(680, rowHeight*vg.Length(len(rows)))
	whole := draw.New(canvas)
	whole.SetColor(color.White)
	whole.Fill(whole.Rectangle.Path())
	tiles := draw.Tiles{Rows: len(rows), Cols: len(rows[0]), PadX: 20, PadY: 12, PadTop: 6, PadBottom: 6, PadLeft: 6, PadRight: 12}
	for i, row := range plot.Align(rows, tiles, whole) {
		for j, tile := range row {
			rows[i][j].Draw(tile)
		}
	}
	var svg bytes.Buffer
	if _, err := canvas.WriteTo(&svg); err != nil {
		return err
	}
	portable := bytes.ReplaceAll(svg.Bytes(), []byte("Liberation Sans"), []byte("Liberation Sans,Arial,sans-serif"))
	return os.WriteFile(filepath.Join(filepath.Dir(evaluation), "plots", name+".svg"), portable, 0o644)
}
