package settings

import (
	"fmt"
	"io"
	"math"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/cep/cep/lib/internal/cli/command"
	"github.com/cep/cep/lib/internal/policy/latency"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

const (
	maxBins           = 1024
	maxParametersSize = 16 << 20
)

// SchedulerFlags returns every flag that Scheduler reads. Each tool adds its own --scheduler.
func SchedulerFlags() []cli.Flag {
	return append([]cli.Flag{
		command.DurationFlag("latency", 0, "keep each event's queueing and processing under `D`, in as few copies as that allows; without it, aim at throughput"),
		&cli.StringFlag{Name: "model", TakesFile: true,
			Usage: "start from the parameters in `FILE`, which cep-model fit writes"},
	}, command.Under("Tuning of the schedulers model and reactive",
		&cli.Float64Flag{Name: "alpha",
			Usage: "model: the compensation factor `X`, from 0 (cautious) to 1 (bold); by default that of --model, or else a heuristic's"},
		&cli.IntFlag{Name: "bins", Value: schedule.DefaultBins,
			Usage: "model: sort inter-arrival times, and each type's costs, into `N` bins"},
		&cli.Float64Flag{Name: "delta-arrival",
			Usage: "model: take inter-arrival times as `X` standard deviations shorter"},
		&cli.Float64Flag{Name: "delta-cost",
			Usage: "model: take costs as `X` standard deviations higher"},
		command.DurationFlag("monitor", schedule.DefaultMonitor, "model: take statistics over the last `D` of the stream's time"),
		command.DurationFlag("threshold", 0, "reactive: leave an instance that reports a latency above `D`; by default a quarter of --latency"),
	)...)
}

// Scheduler reads the flags, and the file that --model names.
func Scheduler(c *cli.Context) (schedule.Options, error) {
	o := schedule.Options{
		Bound:        command.Duration(c, "latency"),
		Bins:         c.Int("bins"),
		DeltaArrival: c.Float64("delta-arrival"),
		DeltaCost:    c.Float64("delta-cost"),
		Monitor:      command.Duration(c, "monitor"),
		Threshold:    command.Duration(c, "threshold"),
		Warn:         command.Warn,
	}
	if c.IsSet("alpha") {
		o.Alpha = new(c.Float64("alpha"))
	}
	if err := checkScheduler(c); err != nil {
		return o, err
	}
	if name := c.String("model"); name != "" {
		var err error
		if o.Parameters, err = readParameters(name); err != nil {
			return o, fmt.Errorf("--model: %w", err)
		}
	}
	return o, nil
}

func checkScheduler(c *cli.Context) error {
	for _, name := range []string{"latency", "monitor", "threshold"} {
		if d := command.Duration(c, name); c.IsSet(name) && d == 0 {
			return command.Usage("--%s %v: it must be above zero", name, d)
		}
	}
	for _, name := range []string{"delta-arrival", "delta-cost"} {
		if x := c.Float64(name); !(x >= 0) || math.IsInf(x, 0) {
			return command.Usage("--%s %v: it must be a number from 0 up", name, x)
		}
	}
	if x := c.Float64("alpha"); !(x >= 0 && x <= 1) {
		return command.Usage("--alpha %v: it must be from 0 to 1", x)
	}
	if n := c.Int("bins"); n < 1 || n > maxBins {
		return command.Usage("--bins %d: it must be from 1 to %d", n, maxBins)
	}
	return nil
}

func readParameters(name string) (*latency.Parameters, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxParametersSize))
	if err != nil {
		return nil, err
	}
	parameters, err := latency.ParseParameters(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return parameters, nil
}
