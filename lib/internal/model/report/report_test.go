package report

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/cep/cep/lib/internal/model/sim"
	"github.com/cep/cep/lib/internal/model/study"
)

func TestTimeAxesLineUp(t *testing.T) {
	for _, seconds := range []float64{0.2, 1000, 86400} {
		r := &Report{Instances: 1, Run: study.Summary{Seconds: seconds}, Timeline: []study.Moment{
			{Time: seconds / 2, LatencyMax: new(250_000.0), CopiesPerEvent: new(2.0), Windows: []float64{30}},
		}}
		for i, c := range []chart{r.latencyChart(), r.windowsChart(), r.copiesChart()} {
			data := c.DataCanvas(c.place(draw.New(vgsvg.New(c.width, c.height))))
			x, _ := c.Transforms(&data)
			if math.Abs(float64(x(0)-leftMargin)) > 0.5 || math.Abs(float64(c.width-x(seconds)-rightMargin)) > 0.5 {
				t.Errorf("over %v s, chart %d runs from %v to %v", seconds, i, x(0), x(seconds))
			}
		}
	}
}

// The golden scripts have the verdicts that a simulated job can get.
func TestVerdictOnARecordedJob(t *testing.T) {
	remedy := &sim.Result{Scheduler: "auto"}
	remedy.Instances = slices.Grow(remedy.Instances, 4)[:4]
	for want, r := range map[string]Report{
		"missed: Look at the hosts":                                 {OwnBound: 500, Run: study.Summary{OverBound: new(0.2)}},
		"missed: Use -n 4 --scheduler auto --latency 500ms":         {OwnBound: 2000, Run: study.Summary{OverBound: new(0.2)}},
		"500ms. In simulation (with --speed 0.1), that keeps":       {OwnBound: 500, Run: study.Summary{OverBound: new(0.2)}, Changes: []string{"--speed 0.1"}},
		"was not measured: Use -n 4 --scheduler auto --latency 500": {OwnBound: 500},
	} {
		r.Scheduler, r.Instances, r.Bound = "auto", 4, 500
		if err := r.Judge(func() (*sim.Result, error) { return remedy, nil }); err != nil {
			t.Fatal(err)
		}
		if got := r.Verdict.Headline + ": " + r.Verdict.Advice; !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
