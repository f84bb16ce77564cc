package recognize

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/expr"
)

// Histories fork here as threads do, and so share the caches in their older spans.
func TestLongHistoriesAnswerAsPlainListsDo(t *testing.T) {
	value := &expr.Node{Op: expr.OpSlot, Slot: &expr.Slot{}}
	label := &expr.Node{Op: expr.OpClassifier, Labels: []event.Value{event.Int(0), event.Int(1), event.Int(2)}}
	for seed := range *seeds / 8 {
		r := rand.New(rand.NewPCG(seed, 0))
		set, spread, steady := []uint64{1, 3, 4, 5, expr.Any}[r.IntN(5)], 3+r.Int64N(100), []int{0, 50, 90}[r.IntN(3)]
		n := &expr.Node{
			Op: expr.OpAggregate, Name: []string{"count", "count", "sum", "avg", "max", "array_agg"}[r.IntN(6)], Distinct: r.IntN(3) > 0,
			Set: set, Args: []*expr.Node{[]*expr.Node{value, value, expr.Apply("/", value, label)}[r.IntN(3)]},
		}
		code, reads, p := expr.Compile(n), expr.ReadsOf(n), new(partition)
		histories, lists := make([]history, 3), make([]expr.List, 3)
		for seq := range uint64(150) {
			row := &expr.Row{Seq: seq, Values: []event.Value{event.Int(r.Int64N(spread))}}
			p.add(row, true, false)
			for i := range histories {
				if other := i + r.IntN(len(histories)-i); r.IntN(10) == 0 {
					histories[i], lists[i] = histories[other], slices.Clone(lists[other])
				}
				next := role{label: uint8(r.IntN(2) + r.IntN(20)/19)}
				if seq > 0 && r.IntN(100) < steady {
					next = histories[i].last.role
				}
				histories[i], lists[i] = histories[i].with(next), append(lists[i], expr.Taken{Row: row, Label: int(next.label)})
				offset := r.IntN(3)
				answers := func(h expr.History) string {
					env := &expr.Env{History: h}
					return fmt.Sprint(code(env), env.Counts, reads.AppendState(nil, env), h.Count(set), identify(h.First(set, offset)), identify(h.Last(set, offset)))
				}
				if got, want := answers(&view{histories[i], p}), answers(&lists[i]); got != want {
					t.Fatalf("seed %d, row %d, %s:\n got %s\nwant %s", seed, seq, n.Name, got, want)
				}
			}
		}
	}
}

func identify(t expr.Taken) string {
	if t.Row == nil {
		return "none"
	}
	return fmt.Sprint(t.Row.Seq, "/", t.Label)
}

func TestMemoryCountsWhatAggregatesKeep(t *testing.T) {
	memory := func(condition string) int64 {
		text := "MATCH_RECOGNIZE (PATTERN (a b+ c) DEFINE a AS v = 0, c AS " + condition + " < 0)"
		return feed(t, text, series(1000, rising), new(expr.Env), func(*matcher) {}).Memory()
	}
	if plain, distinct := memory("SUM(b.v)"), memory("COUNT(DISTINCT b.v)"); distinct < plain+1000*32 {
		t.Errorf("%d bytes with 1000 distinct values, and %d without", distinct, plain)
	}
}

// BenchmarkLongHistory has one window, whose history gains a span at each row. The time of a row should not depend on their number.
func BenchmarkLongHistory(b *testing.B) {
	for _, term := range []string{"SUM(a.v)", "COUNT(a.*)", "COUNT(DISTINCT a.v)", "FIRST(b.v) + s.v"} {
		for _, rows := range []int{2000, 20_000} {
			b.Run(fmt.Sprint(term, "/", rows), func(b *testing.B) {
				events := series(rows, rising)
				for b.Loop() {
					feed(b, "MATCH_RECOGNIZE (PATTERN (s (a b)+ c) DEFINE s AS v = 0, c AS "+term+" < 0)", events, new(expr.Env), func(*matcher) {})
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
			})
		}
	}
}
