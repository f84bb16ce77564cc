package gen

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cep/cep/lib/internal/cli/command"
	"github.com/cep/cep/lib/internal/input/decode"
	"github.com/cep/cep/lib/internal/input/scenario"
	"github.com/cep/cep/lib/internal/input/source"
)

func scenarioCommands() (commands []*cli.Command) {
	for _, kind := range scenario.Kinds {
		commands = append(commands, &cli.Command{
			Name:  kind.Name,
			Usage: kind.Summary,
			Description: fmt.Sprintf(`Events have the fields %s. The same flags always give the same events.

Pipelines:
  cep-gen %[2]s --events 5 --to jsonl
  cep-gen %[2]s --duration 10m --speed 60 | cep-split -q rules.cep -n 4 | cep-merge`, strings.Join(kind.Fields, ", "), kind.Name),
			Flags: []cli.Flag{
				&cli.Int64Flag{Name: "seed", Value: 1, Usage: "seed the random numbers with `N`"},
				&cli.Uint64Flag{Name: "events", DefaultText: "no limit", Usage: "end after `N` events"},
				command.DurationFlag("duration", 0, "end after `D` of event time (3h, unless --events is given)"),
				&cli.Float64Flag{Name: "rate", Value: kind.Rate, Usage: "make `R` " + kind.Arrivals + " a second, on average"},
			},
			Action: func(c *cli.Context) error { return runScenario(c, kind.Name) },
		})
	}
	return commands
}

func runScenario(c *cli.Context, name string) error {
	command.Interrupted()
	o := scenario.Options{Seed: c.Int64("seed"), Events: c.Uint64("events"), Duration: command.Duration(c, "duration"), Rate: c.Float64("rate")}
	switch {
	case c.Args().Present():
		return command.Usage("%s reads no file; `cep-gen read %s` does", name, c.Args().First())
	case c.IsSet("events") && o.Events == 0 || c.IsSet("duration") && o.Duration == 0 || o.Rate == 0:
		return command.Usage("--events, --duration and --rate must be above 0")
	}
	origin, err := source.Scenario(name, o)
	if err != nil {
		return command.Usage("%v", err)
	}
	if err := checkOutput(c, nil); err != nil {
		return err
	}
	return generate(c, []source.Origin{origin}, source.Options{}, &decode.Options{}, nil)
}
