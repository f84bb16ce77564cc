package model

import (
	"encoding/json"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/cep/cep/lib/internal/cli/command"
	"github.com/cep/cep/lib/internal/model/report"
	"github.com/cep/cep/lib/internal/model/sim"
	"github.com/cep/cep/lib/internal/model/study"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

func reportCommand() *cli.Command {
	return &cli.Command{
		Name: "report", ArgsUsage: subjectUsage,
		Usage: "write one page of charts about a run, which opens offline",
		Description: `The page says whether the bound was kept, and if not, what to change. It then shows latency,
windows by instance, copies per event, predicted against measured gains, and what the other
schedulers would have done.

  cep-model report trace.bin -o run.html
  cep-model report --workload traffic --latency 1s -o traffic.html`,
		Flags: subjectFlags(instancesFlag(),
			&cli.BoolFlag{Name: "json", Usage: "write the page's figures as JSON"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true, Usage: "write to `FILE`, in place of standard output"},
			&cli.StringSliceFlag{Name: "scheduler", DefaultText: "all", Usage: "compare `POLICY`, which may be repeated; without a trace, the first is the run shown"},
		),
		Action: writeReport,
	}
}

// moments is the points of a chart over time.
const moments = 180

func writeReport(c *cli.Context) error {
	names := c.StringSlice("scheduler")
	if err := checkSchedulers(names...); err != nil {
		return err
	}
	if !c.Bool("json") && command.IsTerminal(c.String("output")) {
		return command.Usage("the page is HTML; give -o FILE")
	}
	s, err := load(c)
	if err != nil {
		return err
	}
	runs, err := s.compare(names)
	if err != nil {
		return err
	}
	run, err := s.run(append(names, schedule.Default)[0])
	if err != nil {
		return err
	}
	m, err := s.fitModel(false)
	if err != nil {
		return err
	}
	options := s.config.Options
	page := &report.Report{
		Name: s.name, Rules: run.RuleNames(), Scheduler: run.Scheduler, Instances: run.Instances, Bound: options.Bound.Seconds() * 1000, Notes: s.notes(),
		Run: run.Summarize(options.Bound), Timeline: run.Timeline(moments), Batches: run.Compare(options, m.alpha.Value), Schedulers: runs,
		OwnBound: run.Bound.Seconds() * 1000, Alpha: m.alpha,
	}
	if run.Simulated {
		page.Notes = append(page.Notes, "This run is simulated.")
	}
	if s.recorded != nil {
		page.Changes = s.changes(c)
	}
	if run.Partial != nil {
		page.Notes = append(page.Notes, fmt.Sprintf("This is only the start of the run: %v.", run.Partial))
	}
	if err := page.Judge(func() (*sim.Result, error) { return study.Advise(s.workload, s.config, runs) }); err != nil {
		return err
	}
	if c.Bool("json") {
		return writeTo(c.String("output"), func(w io.Writer) error { return json.NewEncoder(w).Encode(page) })
	}
	return writeTo(c.String("output"), page.Write)
}

// changes says how the simulations depart from the recorded run.
func (s *subject) changes(c *cli.Context) (changes []string) {
	if s.recorded.Speed == 0 && s.workload.Speed > 0 {
		changes = append(changes, "events that arrive at their own times")
	}
	for _, name := range []string{"instances", "speed", "slow", "feedback-delay", "model", "alpha", "bins", "delta-arrival", "delta-cost", "monitor", "threshold"} {
		if c.IsSet(name) {
			changes = append(changes, fmt.Sprint("--", name, " ", c.String(name)))
		}
	}
	return changes
}
