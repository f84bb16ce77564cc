package recognize

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/testkit/naive"
)

var seeds = flag.Uint64("seeds", 600, "how many random cases to try")

func TestAgreesWithTheNaiveMatcher(t *testing.T) {
	for seed := range *seeds {
		c, random := naive.Generate(seed, naive.Recognize), rand.New(rand.NewPCG(seed, 0))
		rules := compileRules(t, c.Rules)
		var want []string
		for _, m := range c.Want {
			want = append(want, m.String())
		}

		restart := func() bool { return seed%2 == 0 && random.IntN(3) == 0 }
		for _, instances := range []int{1, 2 + random.IntN(2)} {
			results := deal(t, rules, c.Events, instances, seed%3 > 0, random)
			got, err := merge(rules, results, c.Events[len(c.Events)-1].Time, restart)
			if err != nil || !slices.Equal(got, want) || t.Failed() {
				t.Fatalf("seed %d, %d instances: error %v\n%v\ngot:\n%s\nwant:\n%s", seed, instances, err, c, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		}
	}
}

// The random cases are too short for much foresight. Here, a matcher for each window has none.
func TestForesightSavesResultsAndChangesNoMatch(t *testing.T) {
	for seed := range *seeds / 50 {
		random := rand.New(rand.NewPCG(seed, 1))
		events := series(300, func(int) (string, int) { return "x", random.IntN(6) })
		rules := compileRules(t, fmt.Sprintf(`MATCH_RECOGNIZE (MEASURES FIRST(id) AS a, COUNT(*) AS n %s
			PATTERN (top down+ up+ stop?) WITHIN %ds DEFINE top AS v != %d, down AS v < PREV(v), up AS v >= PREV(v))`,
			[]string{"", "AFTER MATCH SKIP TO LAST up", "ALL ROWS PER MATCH WITH UNMATCHED ROWS"}[seed%3], 3+random.IntN(8), random.IntN(12)))

		var blind []match.Result
		all := uses(t, rules, events)
		for opener := range events {
			in := newInstance(rules)
			for i := opener; i < len(events) && (i == opener || !in.matchers[0].Idle()); i++ {
				in.matchers[0].Advance(events[i].Time)
				for _, use := range all[i] {
					in.matchers[0].Offer(use.Partition, &use.Row, use.Opens && i == opener)
				}
			}
			in.matchers[0].End(false)
			blind = append(blind, in.results...)
		}
		want, err := merge(rules, sorted(blind), events[299].Time, never)
		if err != nil {
			t.Fatal(err)
		}
		for instances := 1; instances <= 3; instances++ {
			results := deal(t, rules, events, instances, seed%2 == 0, random)
			if got, err := merge(rules, results, events[299].Time, never); err != nil || !slices.Equal(got, want) {
				t.Fatalf("seed %d, %d instances: error %v\ngot  %v\nwant %v", seed, instances, err, got, want)
			}
			if instances == 1 && seed%3 == 0 && len(results) >= len(blind) {
				t.Errorf("seed %d: %d results, and %d without foresight", seed, len(results), len(blind))
			}
		}
	}
}
