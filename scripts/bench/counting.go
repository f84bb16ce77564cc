package main

import (
	"bufio"
	"fmt"
	"strconv"
)

// counting measures rules under which every event is in the window of every earlier one.
func (b *bench) counting() {
	for _, c := range []struct {
		what, rule string
		answer     func(n int) string
	}{
		{
			"`(fail{3,}, ok)` with `SKIP PAST LAST ROW`",
			"SEQUENCE (fail{3,}, ok) DEFINE fail AS size > 0, ok AS size = 0 WITHIN 1h MEASURES COUNT(fail.*) AS n AFTER MATCH SKIP PAST LAST ROW",
			strconv.Itoa,
		}, {
			"`(x+)` with `SUM`, `MAX`, `COUNT(DISTINCT)` and `SUPPRESS`",
			"SEQUENCE (x+) WITHIN 1h MEASURES SUM(size) AS total, MAX(size) AS top, COUNT(DISTINCT port) AS ports SUPPRESS 1d",
			func(n int) string { return fmt.Sprintf("%d,%d,1000", n*(n+1)/2, n) },
		}, {
			"`PATTERN (x+ ok)` with `SUM`",
			"MATCH_RECOGNIZE (MEASURES SUM(x.size) AS total PATTERN (x+ ok) DEFINE x AS size > 0, ok AS size = 0)",
			func(n int) string { return strconv.Itoa(n * (n + 1) / 2) },
		},
	} {
		var jobs []job
		sizes := []int{200_000, 20_000}
		for _, n := range sizes {
			file := fmt.Sprint("attempts", n, ".csv")
			write(file, "ts,size,port\n", n+1, func(w *bufio.Writer, i int) { fmt.Fprintf(w, "%d,%d,%d\n", i+1, (i+1)%(n+1), i%1000) })
			jobs = append(jobs, split(file, "-e", c.rule).to("of-"+file))
		}
		u := medians(b.rounds, jobs...)
		for i, n := range sizes {
			requireOne(jobs[i].out, c.answer(n))
		}
		b.report(fmt.Sprintf("%s: 200,000 events in one window (%.0f MiB) against 20,000", c.what, u[0].memory), u[0].over(u[1]), 15, "×")
	}
	b.openWindows()
}

func (b *bench) openWindows() {
	const orders = 1_000_000
	const rule = "PARTITION BY id SEQUENCE (placed, NOT paid) DEFINE placed AS amount > 0, paid AS amount < 0 WITHIN 1d MEASURES placed.amount AS amount"
	write("orders.csv", "ts,id,amount\n", orders, func(w *bufio.Writer, i int) { fmt.Fprintf(w, "%d,o%d,%d\n", i+1, i, 1+i%500) })
	write("answer.csv", "id,amount\n", orders, func(w *bufio.Writer, i int) { fmt.Fprintf(w, "o%d,%d\n", i, 1+i%500) })
	waiting := split("orders.csv", "-e", rule)
	waiting.stages[0] = append(waiting.stages[0], "--complete")
	u := waiting.run()
	requireSame("split.csv", "answer.csv")
	b.report("a million keys, each with an open window: the largest process", u.memory, 450, " MiB")
}
