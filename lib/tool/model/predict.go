package model

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/cep/cep/lib/internal/cli/command"
	"github.com/cep/cep/lib/internal/model/report"
	"github.com/cep/cep/lib/internal/model/study"
)

func predictCommand() *cli.Command {
	return &cli.Command{
		Name: "predict", ArgsUsage: subjectUsage,
		Usage: "give the gains and the latency peak that the model predicts for a batch size",
		Description: `The first column is from the statistics of the whole run. The others are from a simulation of
batch:N: what the model predicted as each batch ended, beside what its last window then met.
The α is that of --alpha, or of --model, or else the one that fit gives.

  cep-model predict trace.bin --batch 10 --batch 20 --alpha 0.2
  cep-model predict --workload traffic --batch 200 --bins 32 --json`,
		Flags: subjectFlags(jsonFlag(), instancesFlag(),
			&cli.IntSliceFlag{Name: "batch", Usage: "predict for `N` windows in a batch; may be repeated; by default half of the windows that are open at once"},
		),
		Action: predict,
	}
}

func predict(c *cli.Context) error {
	sizes := c.IntSlice("batch")
	for _, n := range sizes {
		if n < 1 {
			return command.Usage("--batch %d: it must be at least 1", n)
		}
	}
	s, err := load(c)
	if err != nil {
		return err
	}
	if len(sizes) == 0 {
		sizes = []int{s.halfWindow()}
	}
	m, err := s.fitModel(false)
	if err != nil {
		return err
	}
	var predictions []study.Prediction
	var tables []report.Table
	for _, n := range sizes {
		p, err := s.predict(m.alpha, n)
		if err != nil {
			return err
		}
		predictions, tables = append(predictions, p), append(tables, report.Prediction(p))
	}
	if c.Bool("json") {
		return printJSON(predictions...)
	}
	return printTables(tables, wrapped(s.notes())...)
}

// predict simulates batches of a size, and sets the model's predictions beside them.
func (s *subject) predict(alpha study.Alpha, size int) (study.Prediction, error) {
	job, err := s.simulated(fmt.Sprint("batch:", size))
	if err != nil {
		return study.Prediction{}, err
	}
	return job.Predict(s.config.Options, alpha, size), nil
}
