package recognize

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/loan"
	"github.com/cep/cep/lib/internal/lang/expr"
)

func perRow(b *testing.B, rows int) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}

func benchmarkMatcher(b *testing.B, text string, events []event.Event) {
	rules := compileRules(b, text)
	all := uses(b, rules, events)
	lend := func(event.Point, uint64, []event.Value, []loan.Stretch) {}
	for b.Loop() {
		m := NewMatcher(rules.Plans[0], new(expr.Env), func(event.Point, uint64, []event.Value) {}, lend)
		for _, found := range all {
			for i := range found {
				m.Advance(found[i].Row.Time)
				m.Offer(found[i].Partition, &found[i].Row, found[i].Opens)
			}
		}
		m.End(false)
	}
	perRow(b, len(events))
}

// BenchmarkOverlap runs patterns in which every window stays open to the end.
// Where time is linear, ns/row is the same at both sizes.
func BenchmarkOverlap(b *testing.B) {
	const measures = "MEASURES FIRST(a.v) AS first, LAST(b.v) AS last, COUNT(b.*) AS n, COUNT(b.v) AS present "
	for _, c := range []struct {
		name, clauses string
		rows          int
	}{
		{"two loops", "PATTERN (a+ b+ c) DEFINE c AS v < 0", 5_000},
		{"nested loops", "PATTERN ((a+)+ b) DEFINE b AS v < 0", 1_000},
		{"changing roles", "PATTERN ((a b)+) WITHIN 1h", 100_000},
		{"all rows", "ALL ROWS PER MATCH PATTERN (a b+)", 100_000},
		{"rise", "PATTERN (a b+) DEFINE b AS v > PREV(v)", 1_000_000},
		{"rise within a day", "PATTERN (a b+) WITHIN 1d DEFINE b AS v > PREV(v)", 1_000_000},
		{"rise by LAST", "PATTERN (a+ b) DEFINE a AS LAST(a.v, 1) IS NULL OR v > LAST(a.v, 1), b AS v < a.v", 100_000},
		{"above the first row", "PATTERN (a b+) DEFINE b AS v > a.v", 1_000},
	} {
		for _, rows := range []int{c.rows / 10, c.rows} {
			b.Run(fmt.Sprint(c.name, "/", rows), func(b *testing.B) {
				benchmarkMatcher(b, "MATCH_RECOGNIZE ("+measures+c.clauses+")", series(rows, rising))
			})
		}
	}
}

// BenchmarkDip opens a window on every tick of 100 random walks.
func BenchmarkDip(b *testing.B) {
	const text = `MATCH_RECOGNIZE (PARTITION BY k MEASURES top.id AS t1, down.id AS t2, up.id AS t3
		PATTERN (top down+ up+ stop) WITHIN 10s DEFINE down AS v < PREV(v), up AS v > PREV(v), stop AS v <= PREV(v))`
	random, prices := rand.New(rand.NewPCG(1, 1)), make([]int, 100)
	events := series(100_000, func(int) (string, int) {
		symbol := random.IntN(len(prices))
		prices[symbol] += random.IntN(11) - 5
		return fmt.Sprint("S", symbol), prices[symbol]
	})
	for i := range events {
		events[i].Time = int64(i) * int64(time.Millisecond)
	}
	b.Run("matcher", func(b *testing.B) { benchmarkMatcher(b, text, events) })
	b.Run("selector", func(b *testing.B) {
		rules := compileRules(b, text)
		results := deal(b, rules, events, 1, false, random)
		for b.Loop() {
			s := NewSelector(rules.Plans[0], nil, func(uint64, uint64, []event.Value) {})
			for i := range results {
				if s.Take(&results[i], results[i].At.Time) != nil || s.Flush() != nil {
					b.Fatal("the selector failed")
				}
			}
		}
		perRow(b, len(events))
		b.ReportMetric(float64(len(results))/float64(len(events)), "results/row")
	})
}
