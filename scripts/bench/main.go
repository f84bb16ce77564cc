// Command bench measures the real binaries against a floor: a loop written for
// one file layout and one rule. Every speed is a ratio within one run, of
// medians, with the CPU of all processes summed. It prints the tables of
// docs/performance.md.
//
//	go run ./scripts/bench -bin bin DIR
//
// DIR has bench/{floor.go,chain.cep,spread.cep,dip.cep}, data/marathon.csv and cases/real.jsonl.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// bench is one run of the benchmarks. Its working directory is a scratch folder.
type bench struct {
	dir    string
	ticks  int
	rounds int
	missed int
}

var sections = []struct {
	name string
	run  func(*bench)
}{
	{"pipelines", (*bench).pipelines},
	{"stages", (*bench).stages},
	{"overlap", (*bench).overlap},
	{"patterns", (*bench).patterns},
	{"growth", (*bench).growth},
	{"response", (*bench).response},
}

func main() {
	bin := flag.String("bin", "bin", "the folder of the binaries")
	only := flag.String("run", "", "run only the sections whose names match this regular expression")
	peers := flag.Bool("peers", false, "run Flink beside the pipeline, and nothing else")
	b := new(bench)
	flag.IntVar(&b.ticks, "ticks", 3_000_000, "the events of the benchmark file")
	flag.IntVar(&b.rounds, "rounds", 9, "the runs that a median is taken of")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 1 {
		log.Fatal("usage: bench [-bin FOLDER] [-run REGEXP] [-peers] DIR")
	}
	if err := b.run(*bin, flag.Arg(0), *only, *peers); err != nil {
		log.Fatalf("bench: %v", err)
	}
}

func (b *bench) run(bin, dir, only string, peers bool) (err error) {
	defer func() {
		if r := recover(); r != nil {
			failed, ours := r.(failure)
			if err = failed; !ours {
				panic(r)
			}
		}
	}()
	wanted := must(regexp.Compile(only))
	b.dir = must(filepath.Abs(dir))
	os.Setenv("PATH", must(filepath.Abs(bin))+string(filepath.ListSeparator)+os.Getenv("PATH"))
	scratch := must(os.MkdirTemp("", "cep-bench"))
	defer os.RemoveAll(scratch)
	check(os.Chdir(scratch))

	job{stages: []stage{{"go", "build", "-o", "floor", filepath.Join(b.dir, "bench", "floor.go")}}}.run()
	b.makeTicks("ticks.csv", b.ticks)
	if peers {
		b.peers()
	}
	for _, section := range sections {
		if !peers && wanted.MatchString(section.name) {
			fmt.Printf("\n%s\n\n| | measured | target |\n|---|---|---|\n", section.name)
			section.run(b)
		}
	}
	if b.missed > 0 {
		return fmt.Errorf("%d figures miss their targets", b.missed)
	}
	return nil
}

func (b *bench) makeTicks(file string, n int) {
	job{stages: []stage{{"./floor", "ticks", strconv.Itoa(n)}}, out: file}.run()
}

func (b *bench) rule(name string) string { return filepath.Join(b.dir, "bench", name+".cep") }

// report prints a figure beside the most that it may be.
func (b *bench) report(what string, value, most float64, unit string) {
	verdict := ""
	if !(value <= most) {
		verdict = " **missed**"
		b.missed++
	}
	fmt.Printf("| %s | %.3g%s%s | %g%s |\n", what, value, unit, verdict, most, unit)
}

// failure is what check panics with, so that a benchmark reads as a list of steps.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
