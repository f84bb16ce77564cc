package model

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/cep/cep/lib/internal/cli/command"
	"github.com/cep/cep/lib/internal/model/report"
	"github.com/cep/cep/lib/internal/model/sim"
	"github.com/cep/cep/lib/internal/policy/schedule"
	"github.com/cep/cep/lib/internal/system/link"
)

func simulateCommand() *cli.Command {
	return &cli.Command{
		Name: "simulate", ArgsUsage: subjectUsage,
		Usage: "run the splitter and its schedulers on a virtual clock",
		Description: `The bound and the instances are the trace's, unless flags say otherwise. Only clairvoyant
sees the future and the true costs; the others learn from feedback, as they do live.

  cep-model simulate trace.bin -n 4 --latency 200ms
  cep-model simulate --workload faces-surge --latency 1.5s --scheduler auto --scheduler model --json
  cep-gen read trades.csv | cep-model simulate -q rule.cep --cost 2ms --latency 1s`,
		Flags: subjectFlags(jsonFlag(), instancesFlag(),
			&cli.StringSliceFlag{Name: "scheduler", DefaultText: "all", Usage: "simulate `POLICY`, which may be repeated: " + schedulerNames()},
			&cli.StringFlag{Name: "trace", TakesFile: true, Usage: "record the run of the one --scheduler in `FILE`"},
		),
		Action: simulate,
	}
}

func schedulerNames() string { return strings.Join(append(schedule.Names(), sim.Clairvoyant), ", ") }

func checkSchedulers(names ...string) error {
	for _, name := range names {
		switch err := schedule.Check(name); {
		case err == nil || name == sim.Clairvoyant:
		case errors.Is(err, schedule.ErrUnknown):
			return command.Usage("%w, %s", err, sim.Clairvoyant)
		default:
			return command.Usage("%w", err)
		}
	}
	return nil
}

func simulate(c *cli.Context) error {
	names := c.StringSlice("scheduler")
	if err := checkSchedulers(names...); err != nil {
		return err
	}
	if dest := c.String("trace"); c.IsSet("trace") {
		if err := command.BinaryOutput(dest, "give --trace a file"); err != nil {
			return err
		}
		if len(names) != 1 || link.IsStdout(dest) {
			return command.Usage("--trace records one run in a file; give one --scheduler, and a file name")
		}
	}
	s, err := load(c)
	if err != nil {
		return err
	}
	s.config.Record = c.IsSet("trace")
	runs, err := s.compare(names)
	if err != nil {
		return err
	}
	if s.config.Record {
		if err := writeTo(c.String("trace"), func(w io.Writer) error { _, err := w.Write(runs[0].Recording); return err }); err != nil {
			return fmt.Errorf("--trace: %w", err)
		}
	}
	if c.Bool("json") {
		return printJSON(runs...)
	}
	return printTables([]report.Table{report.Schedulers(runs)}, s.notes()...)
}

// compare simulates schedulers side by side: those named, or else all that can run.
func (s *subject) compare(names []string) ([]*sim.Result, error) {
	if len(names) == 0 {
		names = s.allSchedulers()
	}
	for _, name := range names {
		if s.lacksBound(name) {
			return nil, command.Usage("scheduler %s needs --latency", name)
		}
	}
	runs := make([]*sim.Result, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		group.Go(func() (err error) {
			config := s.config
			config.Scheduler = name
			runs[i], err = sim.Run(s.workload, config)
			return err
		})
	}
	return runs, group.Wait()
}

func (s *subject) lacksBound(name string) bool {
	o := s.config.Options
	return o.Bound == 0 && (name == sim.Clairvoyant || name == "model" || name == "reactive" && o.Threshold == 0)
}

// allSchedulers gives a policy that takes a number the one for batches half a window long.
func (s *subject) allSchedulers() (names []string) {
	for _, name := range append(schedule.Names(), sim.Clairvoyant) {
		if base, counted := strings.CutSuffix(name, ":N"); counted {
			name = fmt.Sprint(base, ":", s.halfWindow())
		}
		names = append(names, name)
	}
	return slices.DeleteFunc(names, s.lacksBound)
}

func (s *subject) halfWindow() int { return max(int(s.workload.MeanOpen()/2+0.5), 2) }
