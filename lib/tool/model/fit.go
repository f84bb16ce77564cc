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

// fitted is what fit --json prints. Its Prediction is the one that predict gives by default.
type fitted struct {
	*latency.Parameters
	study.Prediction
	Recorded *study.Batches `json:"recorded,omitempty"` // of the trace itself, if its times are those that were fitted
}

func fit(c *cli.Context) error {
	s, err := load(c)
	if err != nil {
		return err
	}
	m, err := s.fitModel(true)
	if err != nil {
		return err
	}
	if c.IsSet("output") {
		err := writeTo(c.String("output"), func(w io.Writer) error {
			encoder := json.NewEncoder(w)
			encoder.SetIndent("", "  ")
			return encoder.Encode(m.parameters)
		})
		if err != nil || link.IsStdout(c.String("output")) {
			return err
		}
	}
	f := fitted{Parameters: m.parameters}
	if f.Prediction, err = s.predict(m.alpha, s.halfWindow()); err != nil {
		return err
	}
	tables := append(report.Parameters(m.parameters, m.job.Rules), report.Prediction(f.Prediction))
	if s.recorded != nil && !s.retimed {
		if f.Recorded = new(m.job.Batches(s.config.Options, m.alpha.Value)); f.Recorded.Count > 0 {
			tables = append(tables, report.Recorded(*f.Recorded, m.alpha))
		}
	}
	if c.Bool("json") {
		return printJSON(f)
	}
	return printTables(tables, wrapped(append([]string{m.advice}, s.notes()...))...)
}

func wrapped(sentences []string) []string {
	for i, sentence := range sentences {
		sentences[i] = report.Wrap(sentence)
	}
	return sentences
}

// fittedModel is what fit, predict and report all start from, so that they agree.
type fittedModel struct {
	job        *study.Job
	parameters *latency.Parameters
	alpha      study.Alpha // to predict with
	advice     string      // what came of the search for an α
}

// fitModel searches for an α if it needs one, or if alwaysSearch is set.
func (s *subject) fitModel(alwaysSearch bool) (m fittedModel, err error) {
	if m.job, err = s.jobToFit(); err != nil {
		return m, err
	}
	options := s.config.Options
	if m.parameters = m.job.Parameters(options); alwaysSearch || options.GivenAlpha() == nil {
		m.advice, err = s.recommend(m.parameters)
	}
	m.alpha = study.ChooseAlpha(options, m.parameters)
	return m, err
}

// jobToFit returns a job whose events arrive as they do in the search for α. A
// file that was read at full speed has gaps and scopes that no live job would.
func (s *subject) jobToFit() (*study.Job, error) {
	batches := fmt.Sprint("batch:", s.halfWindow())
	if s.recorded == nil || !s.retimed {
		return s.run(batches)
	}
	costs, err := s.recorded.Costs()
	if err != nil {
		return nil, err
	}
	job, err := s.simulated(batches)
	if err == nil {
		job.Costs.Curves = costs.Curves // as measured, for they do not depend on the times
	}
	return job, err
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
