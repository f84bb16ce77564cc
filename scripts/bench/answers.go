package main

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A fast run proves nothing if its output is wrong. So every benchmark compares
// its matches with an answer that the tools had no part in: the floor's, one that
// follows from how the input was made, or that of a plain loop in this file.

// requireSame fails unless our matches end in the same measures as the rows of an answer.
func requireSame(ours, answer string) (matches int) {
	got, n := measures(ours, width(ours)-width(answer))
	want, m := measures(answer, 0)
	if got != want || n != m || n == 0 {
		check(fmt.Errorf("%s has %d matches and %s has %d, and they must be the same ones", ours, n, answer, m))
	}
	return n
}

// requireOne fails unless a file has one match, with these measures.
func requireOne(ours, measures string) {
	check(os.WriteFile("answer.csv", []byte(measures+"\n"+measures+"\n"), 0o644)) // a header of that width, and the row
	requireSame(ours, "answer.csv")
}

func requireIdentical(ours, answer string) {
	if !bytes.Equal(must(os.ReadFile(ours)), must(os.ReadFile(answer))) {
		check(fmt.Errorf("%s differs from %s", ours, answer))
	}
}

func requireCount(ours string, want int) {
	if _, got := measures(ours, 0); got != want {
		check(fmt.Errorf("%s has %d matches, and must have %d", ours, got, want))
	}
}

// measures returns a digest of a CSV file's rows, in any order and without their first columns, and their number.
func measures(file string, skip int) (sum [sha256.Size]byte, rows int) {
	eachRow(file, func(cells []string) {
		for i, b := range sha256.Sum256([]byte(strings.Join(cells[max(skip, 0):], ","))) {
			sum[i] += b
		}
		rows++
	})
	return sum, rows
}

func width(file string) int {
	f := must(os.Open(file))
	defer f.Close()
	lines := bufio.NewScanner(f)
	lines.Scan()
	return strings.Count(lines.Text(), ",") + 1
}

// eachRow visits the rows below the header of a CSV file that has no quotes.
func eachRow(file string, visit func(cells []string)) {
	f := must(os.Open(file))
	defer f.Close()
	lines := bufio.NewScanner(f)
	for lines.Scan(); lines.Scan(); {
		visit(strings.Split(lines.Text(), ","))
	}
	check(lines.Err())
}

func number(cell string) int { return must(strconv.Atoi(cell)) }

// chainAnswer writes the matches of chain in a file of ticks, for a window of any length, and returns its file.
func chainAnswer(ticks string, withinMS int) string {
	type run struct{ t1, t2, price int }
	runs := map[string][]run{}
	write("answer.csv", "t1,t2,t3\n", 1, func(w *bufio.Writer, _ int) {
		eachRow(ticks, func(cells []string) {
			ts, symbol, price, volume := number(cells[0]), cells[1], number(cells[2]), number(cells[3])
			kept := runs[symbol][:0]
			for _, r := range runs[symbol] {
				switch {
				case ts-r.t1 >= withinMS:
				case r.t2 == 0 && volume <= 50 && price > r.price:
					kept = append(kept, run{r.t1, ts, price})
				case r.t2 != 0 && volume > 950 && price > r.price:
					fmt.Fprintf(w, "%d,%d,%d\n", r.t1, r.t2, ts)
				default:
					kept = append(kept, r)
				}
			}
			if volume > 990 {
				kept = append(kept, run{t1: ts, price: price})
			}
			runs[symbol] = kept
		})
	})
	return "answer.csv"
}

// kindsAnswer writes the matches of kindRule for each kind below a number, and returns its file.
func kindsAnswer(events string, kinds int) string {
	type opener struct{ ts, value int }
	open := make([][]opener, kinds)
	write("answer.csv", "t1,t2\n", 1, func(w *bufio.Writer, _ int) {
		eachRow(events, func(cells []string) {
			ts, kind, value := number(cells[0]), number(strings.TrimPrefix(cells[1], "kind")), number(cells[2])
			if kind >= kinds {
				return
			}
			open[kind] = slices.DeleteFunc(open[kind], func(a opener) bool {
				expired, matched := ts-a.ts >= 10_000, value < a.value-800
				if matched && !expired {
					fmt.Fprintf(w, "%d,%d\n", a.ts, ts)
				}
				return matched || expired
			})
			if value > 900 {
				open[kind] = append(open[kind], opener{ts, value})
			}
		})
	})
	return "answer.csv"
}
