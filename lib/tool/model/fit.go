package model

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/cep/cep/lib/internal/model/report"
	"github.com/cep/cep/lib/internal/model/study"
	"github.com/cep/cep/lib/internal/policy/latency"
	"github.com/cep/cep/lib/internal/system/link"
)

func fitCommand() *cli.Command {
	return &cli.Command{
		Name: "fit", ArgsUsage: subjectUsage,
		Usage: "learn the latency model's parameters from a run, and recommend an α",
		Description: `The α is the largest with which the scheduler model leaves at most 0.01% of the copies over
the bound, in simulation. A run on one-way lanes has its costs in the operators' results. With
--speed, or for a run that was not paced, the times and gains are a simulation's too.

  cep-model fit trace.bin --latency 500ms -o params.json
  cep-model fit trace.bin a.bin b.bin -o params.json
  cep-gen traffic | cep-split -q overtake.cep --lane a.lane --lane b.lane --latency 500ms --model params.json`,
		Flags: subjectFlags(jsonFlag(), instancesFlag(),
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true, Usage: "write the parameters to `FILE`, for cep-split --model"},
		),
		Action: fit,
	}
}

// fitted is what fit --json prints.
type fitted struct {
	*latency.Parameters
	study.Batches
}

func fit(c *cli.Context) error {
	s, err := load(c)
	if err != nil {
		return err
	}
	run, err := s.runToFit()
	if err != nil {
		return err
	}
	options := s.config.Options
	f := fitted{Parameters: run.Parameters(options.Bins)}
	advice, err := s.recommend(f.Parameters)
	if err != nil {
		return err
	}
	if options.Alpha == nil {
		options.Alpha = f.Alpha
	}
	f.Batches = run.Batches(options, s.halfWindow())
	if c.IsSet("output") {
		err := writeTo(c.String("output"), func(w io.Writer) error {
			encoder := json.NewEncoder(w)
			encoder.SetIndent("", "  ")
			return encoder.Encode(f.Parameters)
		})
		if err != nil || link.IsStdout(c.String("output")) {
			return err
		}
	}
	if c.Bool("json") {
		return printJSON(f)
	}
	return printTables(append(report.Parameters(f.Parameters), report.Batches(f.Batches)), append([]string{advice}, s.notes()...)...)
}

// runToFit returns a run whose events arrive as they do in the search for α. A
// file that was read at full speed has gaps and scopes that no live run would.
func (s *subject) runToFit() (*study.Job, error) {
	batches := fmt.Sprint("batch:", s.halfWindow())
	if s.recorded == nil || !s.retimed {
		return s.run(batches)
	}
	costs, err := s.recorded.Costs()
	if err != nil {
		return nil, err
	}
	run, err := s.simulated(batches)
	if err == nil {
		run.Costs.Curves = costs.Curves // as measured, for they do not depend on the times
	}
	return run, err
}

// recommend sets the parameters' α, and says what came of the search.
func (s *subject) recommend(p *latency.Parameters) (string, error) {
	bound := s.config.Options.Bound
	if bound == 0 {
		return "Give --latency to have an α recommended.", nil
	}
	alpha, run, err := study.RecommendAlpha(s.workload, s.config)
	if err != nil {
		return "", err
	}
	outcome := fmt.Sprintf("%.2f copies per event, and %s of them over the bound", run.CopiesPerEvent, report.Percent(run.OverBound))
	if p.Alpha = alpha; alpha == nil {
		return fmt.Sprintf("No α keeps %v with -n %d: even 0 gives %s. Try cep-model plan.", bound, s.config.Instances, outcome), nil
	}
	return fmt.Sprintf("Recommended for %v with -n %d: --alpha %g, which gives %s.", bound, s.config.Instances, *alpha, outcome), nil
}
