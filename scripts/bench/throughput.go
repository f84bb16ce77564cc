package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

var toCSV = stage{"cep-merge", "--to", "csv"}

func read(file string) stage { return stage{"cep-gen", "read", file, "--time-format", "ms"} }

func floor(rule string) job {
	return job{in: ticksFile, out: "floor.csv", stages: []stage{{"./floor", rule}}}
}

// split and alone are the two wirings, from a CSV file to one.
func split(file string, rules ...string) job {
	return job{out: "split.csv", stages: []stage{read(file), append(stage{"cep-split", "-n", "2"}, rules...), toCSV}}
}

func alone(file string, rules ...string) job {
	return job{out: "alone.csv", stages: []stage{read(file), append(stage{"cep-op"}, rules...), toCSV}}
}

const unkeyedChain = `SEQUENCE (a, b, c)
DEFINE a AS volume > 990, b AS symbol = a.symbol AND volume <= 50 AND price > a.price, c AS symbol = a.symbol AND volume > 950 AND price > b.price
WITHIN %ds MEASURES a.ts AS t1, b.ts AS t2, c.ts AS t3`

func (b *bench) overlap() {
	rule, flags, matches := b.realCase("marathon")
	marathon := job{out: "marathon.csv", stages: []stage{
		append(stage{"cep-gen", "read", filepath.Join(b.dir, "data", "marathon.csv")}, flags...), {"cep-split", "-n", "2", "-e", rule}, toCSV,
	}}
	u := medians(min(b.rounds, 3), floor("chain"), marathon)
	requireCount("marathon.csv", matches)
	os.Remove("marathon.csv")
	b.report(fmt.Sprintf("marathon, %d overtakes, against chain's floor", matches), u[1].over(u[0]), 50, "×")
	b.report("marathon: the largest process", u[1].memory, 512, " MiB")

	u = medians(b.rounds, split(ticksFile, "-e", fmt.Sprintf(unkeyedChain, 1000)).to("large.csv"), split(ticksFile, "-e", fmt.Sprintf(unkeyedChain, 10)))
	requireSame("large.csv", chainAnswer(ticksFile, 1_000_000))
	requireSame("split.csv", "floor.csv")
	b.report("chain without a key: a window of 1,000 s against one of 10 s", u[0].over(u[1]), 2, "×")
}

func (b *bench) realCase(name string) (rule string, flags []string, matches int) {
	f := must(os.Open(filepath.Join(b.dir, "cases", "real.jsonl")))
	defer f.Close()
	for cases := json.NewDecoder(f); ; {
		var c struct {
			Name, Rule string
			Read       []string
			Matches    int
		}
		if check(cases.Decode(&c)); c.Name == name {
			return c.Rule, c.Read, c.Matches
		}
	}
}

// rise writes n rows whose price is their time, and then any further prices.
func rise(file string, n int, further ...int) {
	write(file, "ts,price\n", n+len(further), func(w *bufio.Writer, i int) {
		price := i + 1
		if i >= n {
			price = further[i-n]
		}
		fmt.Fprintf(w, "%d,%d\n", i+1, price)
	})
}

func (b *bench) patterns() {
	for _, c := range []struct {
		pattern string
		rows    int
	}{{"A+ B+ C", 5000}, {"(A+)+ C", 1000}} {
		search := alone("rise.csv", "-e", "MATCH_RECOGNIZE (MEASURES COUNT(*) AS n PATTERN ("+c.pattern+") DEFINE A AS price > 0, C AS price < 0)")
		rise("rise.csv", c.rows)
		u := medians(b.rounds, search)
		requireCount("alone.csv", 0)
		// A matcher that gave up would find nothing too, so the search must also succeed when a C does come.
		rise("rise.csv", c.rows, -1)
		search.run()
		requireOne("alone.csv", strconv.Itoa(c.rows+1))
		b.report(fmt.Sprintf("`%s` over %d rows that never give a C, elapsed", c.pattern, c.rows), u[0].wall.Seconds(), 2, " s")
	}

	const rising = "MATCH_RECOGNIZE (MEASURES FIRST(price) AS low, LAST(B.price) AS high, COUNT(*) AS n PATTERN (A B+) DEFINE B AS price > PREV(price))"
	rise("short.csv", 250_000)
	rise("rise.csv", 1_000_000)
	u := medians(b.rounds, alone("rise.csv", "-e", rising).to("large.csv"), alone("short.csv", "-e", rising).to("small.csv"))
	requireOne("large.csv", "1,1000000,1000000")
	requireOne("small.csv", "1,250000,250000")
	b.report("`A B+` on one rise: a million rows against a quarter (linear is 4, quadratic 16)", u[0].over(u[1]), 6, "×")
}

func (b *bench) growth() {
	b.makeTicks("long.csv", 10*b.ticks)
	memory := 0.0
	for _, name := range []string{"chain", "dip"} {
		u := medians(min(b.rounds, 3), split("long.csv", "-q", b.rule(name)).to("large.csv"), split(ticksFile, "-q", b.rule(name)).to("small.csv"))
		for ticks, matches := range map[string]string{"long.csv": "large.csv", ticksFile: "small.csv"} {
			job{in: ticks, out: "floor.csv", stages: []stage{{"./floor", name}}}.run()
			requireSame(matches, "floor.csv")
		}
		b.report(name+": CPU for ten times the events", u[0].over(u[1]), 11, "×")
		b.reportMemory(name+": the largest process, for ten times the events", u[0], u[1])
		memory = max(memory, u[0].memory)
	}
	b.sorting("long.csv")
	os.Remove("long.csv")
	b.report("the largest process of those, but for the sort", max(memory, b.manyKeys()), maxMiB, " MiB")
}

// sorting takes a file that is in order already, and so is its own answer.
func (b *bench) sorting(file string) {
	u := job{out: "sorted.sum", stages: []stage{append(read(file), "--sort", "--to", "csv"), {"cksum"}}}.run()
	job{in: file, out: "answer.sum", stages: []stage{{"cksum"}}}.run()
	requireIdentical("sorted.sum", "answer.sum")
	b.report(fmt.Sprintf("`cep-gen read --sort` on %d million rows", 10*b.ticks/1e6), u.memory, 300, " MiB")
}

// manyKeys returns the MiB of its largest process.
func (b *bench) manyKeys() float64 {
	const rows = 1_000_000
	for file, keys := range map[string]int{"few.csv": rows / 10, "many.csv": rows} {
		write(file, "ts,symbol,price,volume\n", rows, func(w *bufio.Writer, i int) {
			fmt.Fprintf(w, "%d,key%d,100,1000\n", i+1, i%keys)
			if i == rows-1 { // two more ticks complete one of the oldest windows that are still open
				fmt.Fprintf(w, "%d,key%d,101,1\n%d,key%[2]d,102,960\n", rows+1, (i-9_990)%keys, rows+2)
			}
		})
	}
	u := medians(b.rounds, split("many.csv", "-q", b.rule("chain")).to("large.csv"), split("few.csv", "-q", b.rule("chain")).to("small.csv"))
	for _, matches := range []string{"large.csv", "small.csv"} {
		requireOne(matches, fmt.Sprintf("%d,%d,%d", rows-9_990, rows+1, rows+2))
	}
	b.reportMemory("chain: the largest process, for a million keys that each open one window, against 100,000 keys", u[0], u[1])
	return max(u[0].memory, u[1].memory)
}

// reportMemory allows a quarter more, for that is how much the collector's timing moves a peak.
func (b *bench) reportMemory(what string, large, small usage) {
	b.report(fmt.Sprintf("%s (%.0f and %.0f MiB)", what, large.memory, small.memory), large.memory/small.memory, 1.25, "×")
}
