package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/cep/cep/scripts/page"
)

// workload is a file, a rule and the floor that is written for the two.
type workload struct {
	name, file, about string
	rows              int     // at the default size
	plain, told       float64 // the most that it may cost over the floor: as typed, and with the rule given to cep-gen
}

const ticksFile = "ticks.csv"

var workloads = []workload{
	{"quotes", "quotes.csv", "CSV with quotes, ISO times and decimals", 2_000_000, 6, 3.5},
	{"auth", "auth.log", "syslog, and two regular expressions", 1_000_000, 10, 6},
	{"audit", "audit.jsonl", "nested JSON", 400_000, 6, 3},
	{"chain", ticksFile, "CSV of integers; three steps by symbol", defaultTicks, 4, 2.2},
	{"spread", ticksFile, "the same file; no key and no equality", defaultTicks, 4, 2.2},
	{"dip", ticksFile, "the same file; every row opens a window", defaultTicks, 5, 3.5},
}

// maxMiB is the most that a process may take, unless its windows need more.
const maxMiB = 128

func (w workload) isEveryday() bool { return w.file != ticksFile }

// prepare makes the workload's file, and returns its rule's.
func (b *bench) prepare(w workload) (rule string) {
	if !w.isEveryday() {
		return b.rule(w.name)
	}
	rows := strconv.Itoa(int(float64(w.rows) * float64(b.ticks) / defaultTicks))
	job{stages: []stage{{"./everyday", "make", w.name, rows}}, out: w.file}.run()
	return b.rule(filepath.Join("everyday", w.name))
}

func (w workload) floor() job {
	if w.isEveryday() {
		return job{in: w.file, out: "floor.csv", stages: []stage{{"./everyday", w.name}}}
	}
	return floor(w.name)
}

func (w workload) read(flags ...string) stage {
	if w.isEveryday() {
		return slices.Concat(stage{"cep-gen", "read", w.file}, flags)
	}
	return slices.Concat(read(w.file), flags)
}

// plainJob is the pipeline as most users type it, and toldJob the one in which cep-gen has the rule.
func (w workload) plainJob(rule string) job {
	return job{out: "split.csv", stages: []stage{w.read(), {"cep-split", "-n", "2", "-q", rule}, toCSV}}
}

func (w workload) toldJob(rule string) job {
	return job{out: "told.csv", stages: []stage{w.read("-q", rule), {"cep-split", "-n", "2"}, toCSV}}
}

func (b *bench) pipelines() {
	b.table = page.Table{{"job", "floor", "`cep-split -n 2` (limit)", "with `cep-gen -q` (limit)", "and `cep-op` alone", "largest process (limit)"}}
	for _, w := range workloads {
		rule := b.prepare(w)
		lone := job{out: "alone.csv", stages: []stage{w.read("-q", rule), {"cep-op"}, toCSV}}
		u := medians(b.rounds, w.floor(), w.plainJob(rule), w.toldJob(rule), lone)
		for _, ours := range []string{"split.csv", "told.csv", "alone.csv"} {
			requireSame(ours, "floor.csv")
		}
		cell := func(value, most float64, unit string) string {
			return fmt.Sprintf("%s (%g)", b.figure(value, value <= most, unit), most)
		}
		b.table.Add(w.name+": "+w.about, fmt.Sprintf("%.2f s", u[0].cpu.Seconds()), cell(u[1].over(u[0]), w.plain, "×"), cell(u[2].over(u[0]), w.told, "×"),
			fmt.Sprintf("%.1f×", u[3].over(u[0])), cell(max(u[1].memory, u[2].memory, u[3].memory), maxMiB, " MiB"))
	}
}

// cores measures how much of two cores each of the tools that read every event keeps busy.
func (b *bench) cores() {
	const least = 1.6
	busy := func(what string, s stage) {
		u := medians(b.rounds, job{stages: []stage{s}})[0]
		cores := u.cpu.Seconds() / u.wall.Seconds()
		b.table.Add(what, b.figure(cores, cores >= least, " cores"), fmt.Sprint("at least ", least))
	}
	for _, w := range workloads {
		if !w.isEveryday() {
			continue
		}
		rule := b.prepare(w)
		busy("cep-gen alone, on "+w.name, w.read())
		if w.name == "auth" {
			job{out: "auth.bin", stages: []stage{w.read()}}.run()
			busy("cep-split with its operators, on the saved events of auth", stage{"cep-split", "-q", rule, "auth.bin"})
		}
	}
}
