package rule

import (
	"strings"
	"testing"
)

func TestPlansKnowWhatMakesThemCostMore(t *testing.T) {
	for _, c := range []struct {
		text   string
		perRun uint64
		says   string
	}{
		{"SEQUENCE (x{3,}, y) DEFINE x AS v > 0, y AS f(v) WITHIN 1m", 0, ""},
		{"SEQUENCE (a, x+, y) DEFINE x AS k = a.k, y AS k = FIRST(x.k) WITHIN 1m", 0, ""},
		{"SEQUENCE (x+, y) DEFINE y AS v > x.v WITHIN 1m", 0, "y is tested once for each"},
		{"SEQUENCE (a, b) DEFINE b AS v > a.v WITHIN 1m", 0b10, ""},
		{"SEQUENCE (x+, y) DEFINE y AS v = SUM(x.v) WITHIN 1m", 0b10, ""},
		{"SEQUENCE (x{5}) DEFINE x AS k = FIRST(x.k) WITHIN 1m", 0b1, ""},
		{"SEQUENCE (a, EACH b) WITHIN 1m", 0, "each may get a copy"},
		{"SEQUENCE (x+) WITHIN 1m MEASURES ARRAY_AGG(v) AS vs SUPPRESS 1h", 0, ""},
		{"SEQUENCE (x+) WITHIN 1m MEASURES f(ARRAY_AGG(v)) AS vs SUPPRESS 1h", 0, "calls your function"},
		{"MATCH_RECOGNIZE (ALL ROWS PER MATCH PATTERN ((a b)+) DEFINE a AS v > PREV(v))", 0, ""},
		{"MATCH_RECOGNIZE (AFTER MATCH SKIP TO NEXT ROW PATTERN (a+ b) DEFINE b AS v > a.v)", 0b10, ""},
		{"MATCH_RECOGNIZE (AFTER MATCH SKIP TO NEXT ROW PATTERN ((a b)+) DEFINE a AS v > 0)", 0, "each is worked out in full"},
		{"MATCH_RECOGNIZE (PATTERN (a{500}) DEFINE a AS v > 0)", 0, "the count of 500"},
	} {
		rules, err := Compile([]Source{{Text: c.text}})
		if err != nil {
			t.Fatal(err)
		}
		p := rules.Plans[0]
		perRun, says := p.Form.TestedPerRun(), strings.Join(p.Form.DescribeCost(p), "; ")
		if perRun != c.perRun || !strings.Contains(says, c.says) || c.says == "" && says != "" {
			t.Errorf("%s: tests %b per run, and says %q", c.text, perRun, says)
		}
	}
}
