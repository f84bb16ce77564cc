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
	var predictions []study.Batches
	var tables []report.Table
	for _, n := range sizes {
		run, err := s.simulated(fmt.Sprint("batch:", n))
		if err != nil {
			return err
		}
		p := run.Batches(s.config.Options, n)
		predictions, tables = append(predictions, p), append(tables, report.Batches(p))
	}
	if c.Bool("json") {
		return printJSON(predictions...)
	}
	return printTables(tables, s.notes()...)
}
