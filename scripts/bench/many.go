package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// many measures what many rules, many files and a long line cost.
func (b *bench) many() {
	b.manyRules(200, 1, b.ticks, 6)
	b.manyRules(5000, 500, b.ticks/3, 15)
	b.manyFiles()
	b.longLine()
}

const kindRule = `SEQUENCE (a, b) DEFINE a AS kind = 'kind%d' AND value > 900, b AS kind = 'kind%[1]d' AND value < a.value - 800
WITHIN 10s MEASURES a.ts AS t1, b.ts AS t2;
`

func (b *bench) manyRules(kinds, fewer, events int, most float64) {
	write("kinds.csv", "ts,kind,value\n", events, func(w *bufio.Writer, i int) {
		mixed := uint64(i+1) * 0x9e3779b97f4a7c15
		mixed = (mixed ^ mixed>>29) * 0xbf58476d1ce4e5b9
		fmt.Fprintf(w, "%d,kind%d,%d\n", i+1, mixed>>40%uint64(kinds), mixed>>16%1000)
	})
	for file, rules := range map[string]int{"large.cep": kinds, "small.cep": fewer} {
		write(file, "", rules, func(w *bufio.Writer, kind int) { fmt.Fprintf(w, kindRule, kind) })
	}
	u := medians(b.rounds, split("kinds.csv", "-q", "large.cep").to("large.csv"), split("kinds.csv", "-q", "small.cep").to("small.csv"))
	requireSame("large.csv", kindsAnswer("kinds.csv", kinds))
	requireSame("small.csv", kindsAnswer("kinds.csv", fewer))
	b.report(fmt.Sprintf("%d rules, each with its own kind of event, against %d", kinds, fewer), u[0].over(u[1]), most, "×")
}

// manyFiles deals the same events out to 10 files and to 1,000.
func (b *bench) manyFiles() {
	const events = 1_000_000
	write("answer.csv", "ts,v\n", events, func(w *bufio.Writer, i int) { fmt.Fprintf(w, "%d,%d\n", i+1, i%977) })
	var jobs []job
	for _, files := range []int{1000, 10} {
		folder, command := must(os.MkdirTemp(".", "files")), stage{"cep-gen", "read", "--time-format", "ms"}
		for f := range files {
			command = append(command, filepath.Join(folder, fmt.Sprint(f, ".csv")))
			write(command[len(command)-1], "ts,v\n", events/files, func(w *bufio.Writer, i int) { fmt.Fprintf(w, "%d,%d\n", i*files+f+1, (i*files+f)%977) })
		}
		job{out: "merged.csv", stages: []stage{slices.Concat(command, stage{"--to", "csv"})}}.run()
		requireIdentical("merged.csv", "answer.csv")
		jobs = append(jobs, job{stages: []stage{command}})
	}
	u := medians(b.rounds, jobs...)
	b.report("cep-gen reads a million events from 1,000 files, against 10", u[0].over(u[1]), 8, "×")
}

func (b *bench) longLine() {
	short, long := `{"ts":1}`+"\n", `{"ts":1,"text":"`+strings.Repeat("x", 15_000_000)+`"}`+"\n"
	var jobs []job
	for _, text := range []string{long + short + short, short + short + long} {
		file := fmt.Sprint("long", len(jobs), ".jsonl")
		check(os.WriteFile(file, []byte(text), 0o644))
		job{out: "same.jsonl", stages: []stage{append(read(file), "--to", "jsonl")}}.run()
		requireIdentical("same.jsonl", file)
		jobs = append(jobs, job{stages: []stage{read(file)}})
	}
	u := medians(b.rounds, jobs...)
	b.report("a line of 15 MB as a file's first, against the same as its third", u[0].over(u[1]), 2, "×")
}
