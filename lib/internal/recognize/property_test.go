package recognize

import (
	"flag"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cep/cep/lib/internal/naive"
)

var seeds = flag.Uint64("seeds", 1500, "how many random cases to try")

func TestAgreesWithTheNaiveMatcher(t *testing.T) {
	for seed := range *seeds {
		c, random := naive.Generate(seed, naive.Recognize), rand.New(rand.NewPCG(seed, 0))
		rules := compileRules(t, c.Rules)
		var want []string
		for _, m := range c.Want {
			want = append(want, m.String())
		}

		alone := deal(t, rules, c.Events, 1, false, random)
		got, err := merge(rules, alone, c.Events[len(c.Events)-1].Time, func() bool { return seed%2 == 0 && random.IntN(3) == 0 })
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: error %v\n%v\ngot:\n%s\nwant:\n%s", seed, err, c, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		// Not only the matches: every result must be the same, so that a replay's duplicates can be told.
		if spread := deal(t, rules, c.Events, 2+random.IntN(2), seed%3 > 0, random); !reflect.DeepEqual(spread, alone) || t.Failed() {
			t.Fatalf("seed %d: results depend on where windows run\n%v\nspread: %v\nalone:  %v", seed, c, spread, alone)
		}
	}
}
