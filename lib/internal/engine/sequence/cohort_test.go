package sequence

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cep/cep/lib/event"
)

// countingRule returns a random rule with repeating steps. With apart, each
// condition also reads the whole history, to no effect, and so no run is in a cohort.
func countingRule(seed uint64, apart bool) string {
	random := rand.New(rand.NewPCG(seed, 7))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var steps, defines, measures, named []string
	wasNot, wasOptional := false, false
	for i := range 1 + random.IntN(4) {
		name, keyword, count := string(rune('a'+i)), pick("", "", "", "", "ADJACENT ", "EACH ", "NOT "), pick("", "+", "+", "{3}", "{2,5}", "{4,}", "{70}", "*", "?")
		if i == 0 || keyword == "NOT " && wasOptional {
			keyword = ""
		}
		if keyword == "EACH " || keyword == "NOT " {
			count = ""
		} else if (i == 0 || wasNot) && (count == "*" || count == "?") {
			count = "+"
		}
		wasNot, wasOptional = keyword == "NOT ", count == "*" || count == "?"
		condition := pick("kind < 7", "kind < 9", "kind >= 7", "kind = 9", "kind % 2 = 0")
		if keyword == "EACH " {
			condition = "kind = 9"
		}
		if i > 0 {
			other := pick(named...)
			condition += pick("", "", " AND key = "+other+".key", " AND key >= "+other+".key", " AND key = FIRST("+other+".key)",
				" AND key = LAST(key, 1)", " AND key >= LAST(key, 1)", " AND key = COUNT("+other+".*) % 3", " AND key = "+other+".key AND kind >= LAST(kind, 1) - 5")
		}
		if apart {
			condition += " AND COUNT(*) > 0"
		}
		steps, defines = append(steps, keyword+name+count), append(defines, name+" AS "+condition)
		if !wasNot {
			named = append(named, name)
			measures = append(measures, fmt.Sprintf("COUNT(%s.*) AS n%[1]s, FIRST(%[1]s._time) AS f%[1]s, LAST(%[1]s._time, 1) AS l%[1]s, SUM(%[1]s.kind) AS s%[1]s", name))
		}
	}
	return fmt.Sprintf("%s SEQUENCE (%s) DEFINE %s %s WITHIN %s MEASURES %s", pick("", "", "PARTITION BY key"), strings.Join(steps, ", "), strings.Join(defines, ", "),
		pick("", "", "", "UNTIL kind = 9 AND key = a.key + 1"), pick("8s", "30s", "110s", "25 EVENTS"), strings.Join(measures, ", "))
}

func TestCohortsChangeNoResultAndLeaveNothing(t *testing.T) {
	matches := 0
	for seed := *first; seed < *first+*seeds/2; seed++ {
		together, apart := newHarness(t, countingRule(seed, false)), newHarness(t, countingRule(seed, true))
		random := rand.New(rand.NewPCG(seed, 8))
		for range 300 {
			kind, key := random.IntN(10), random.IntN(3)
			together.give(kind, key)
			apart.give(kind, key)
		}
		if together.End(false) != apart.End(false) || !slices.Equal(together.found, apart.found) {
			t.Fatalf("-seed %d: %s\ngives %d matches, and %d without cohorts", seed, countingRule(seed, false), len(together.found), len(apart.found))
		}
		if matches += len(apart.found); together.Memory() != 0 || apart.Memory() != 0 {
			t.Fatalf("-seed %d: %d and %d bytes are left", seed, together.Memory(), apart.Memory())
		}
	}
	if matches == 0 {
		t.Error("no seed had a match")
	}
}

// A user's function shows how often a condition is tested.
func TestRunsInTheSameStateAreTestedOnce(t *testing.T) {
	const n = 3000
	for _, pattern := range []string{
		"(x+) DEFINE x AS f(key)",
		"(x{100,2000}, y) DEFINE x AS f(key), y AS f(key) = FALSE",
		"(a, x+, y) DEFINE x AS f(key, LAST(key, 1)), y AS f(key, x.key) = FALSE",
		"(a, ADJACENT x{5,}, NOT y) DEFINE x AS f(key), y AS f(key, x.key) = FALSE",
		"(a, x+) DEFINE x AS key = a.key AND f(kind)",
		"(x+, y, z) DEFINE x AS kind = 0, y AS kind = 1, z AS f(key, y.key) = FALSE",
	} {
		h, calls := newHarness(t, "SEQUENCE "+pattern+" WITHIN 1d MEASURES COUNT(*) AS n"), 0
		h.env.Call = func(string, []event.Value) (event.Value, error) { calls++; return event.Bool(true), nil }
		for i := range n {
			h.give(i/(n/2), i%5)
		}
		if calls == 0 || calls > 4*n || h.Memory() > 1000*n {
			t.Errorf("%s: %d events make %d calls, and hold %d bytes", pattern, n, calls, h.Memory())
		}
	}
}

func TestTapeOfSlidingWindowsStaysShort(t *testing.T) {
	h := newHarness(t, "SEQUENCE (x{50}) WITHIN 1d MEASURES SUM(key) AS total")
	for i := range 20_000 {
		h.give(0, i)
	}
	if want := fmt.Sprint([]event.Value{event.Int(50 * (19_950 + 19_999) / 2)}); !strings.HasSuffix(h.found[len(h.found)-1], want) || h.Memory() > 100<<10 {
		t.Errorf("50 windows hold %d bytes, and the last match is %s", h.Memory(), h.found[len(h.found)-1])
	}
}
