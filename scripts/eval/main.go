// Eval regenerates the tables and plots of docs/evaluation.md by running the
// tools, as a user would. Run it from the top of the checkout, after make build:
//
//	go run ./scripts/eval                          # simulations and Go benchmarks
//	go run ./scripts/eval -live                    # real processes; needs an idle machine
//	go run ./scripts/eval -trades trades.csv -only trades
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// experiment rewrites its own tables and plots, and no others.
type experiment struct {
	name        string
	live        bool
	needsTrades bool
	run         func() error
}

var experiments = []experiment{
	{name: "reference", run: reference},
	{name: "example", run: example},
	{name: "gains", run: gains},
	{name: "alpha", run: alpha},
	{name: "timeline", run: timeline},
	{name: "harder", run: harder},
	{name: "random", run: random},
	{name: "plan", run: plans},
	{name: "trades", needsTrades: true, run: bursts},
	{name: "overhead", run: overhead},
	{name: "fidelity", live: true, run: fidelity},
	{name: "fidelity-trades", live: true, needsTrades: true, run: fidelityOnTrades},
	{name: "surge", live: true, run: surge},
	{name: "speed-up", live: true, run: speedUp},
	{name: "overload", live: true, run: overload},
}

var (
	trades  = flag.String("trades", "", "a CSV file of trades, with DT, PRICE and SIZE; without it their tables stay as they are")
	scratch string
)

func main() {
	bin := flag.String("bin", "bin", "the directory of the tools")
	live := flag.Bool("live", false, "run the experiments with real processes, in place of the others")
	only := flag.String("only", "", "run just these experiments, with commas between")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*bin, *live, strings.FieldsFunc(*only, func(r rune) bool { return r == ',' })); err != nil {
		log.Fatal("eval: ", err)
	}
}

func run(bin string, live bool, only []string) (err error) {
	for _, name := range only {
		if !slices.ContainsFunc(experiments, func(e experiment) bool { return e.name == name }) {
			return fmt.Errorf("no experiment is named %q", name)
		}
	}
	if bin, err = filepath.Abs(bin); err != nil {
		return err
	}
	if scratch, err = os.MkdirTemp("", "cep-eval"); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	os.Setenv("PATH", strings.Join([]string{bin, scratch, os.Getenv("PATH")}, string(os.PathListSeparator)))
	os.Setenv("SCRATCH", scratch)
	os.Setenv("TRADES", *trades)
	for _, e := range experiments {
		switch {
		case len(only) > 0 && !slices.Contains(only, e.name), len(only) == 0 && e.live != live:
		case e.needsTrades && *trades == "":
			log.Printf("%s: skipped, for it needs -trades FILE", e.name)
		default:
			log.Printf("%s", e.name)
			if err := e.run(); err != nil {
				return fmt.Errorf("%s: %w", e.name, err)
			}
		}
	}
	return nil
}
