package rule

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/stream/render"
)

func TestTraits(t *testing.T) {
	for _, test := range [][2]string{
		{"SEQUENCE (a, EACH b) DEFINE a AS t = 1, b AS t = 2 AND x > a.x WITHIN 1s MEASURES b.y AS y", "[x y] opener-only opens 1 useless"},
		{"SEQUENCE (a, EACH b) DEFINE a AS t = 1, b AS t > 2 WITHIN 3 EVENTS MEASURES 1 AS m", "[] every-row opens 1 no-opener"},
		{"WHERE t IN (1, 2) PARTITION BY k SEQUENCE (ALL (a, b)) WITHIN 1s MEASURES 1 AS m", "[k ] every-row opens 3 hidden"},
		{"SEQUENCE (a, ADJACENT b) DEFINE a AS t = 1 AND x > PREV(a.x), b AS t = 2 WITHIN 1s", "[the whole event] every-row opens 1"},
		{"LET d = x - y SEQUENCE (a) DEFINE a AS t > 1 WITHIN 1s MEASURES PREV(FIRST(a.d), 2) AS m", "[PREV(a.d, 2)] opens 1"},
		{"MATCH_RECOGNIZE (PATTERN (a? (b | c) d) WITHIN 1s DEFINE d AS x > a.x)", "[x] every-row opens 7"},
		{"MATCH_RECOGNIZE (PATTERN (PERMUTE(a, b) c) DEFINE a AS t = 1, b AS t = 2)", "[] endless every-row opens 3 no-opener"},
		{"MATCH_RECOGNIZE (PATTERN (a* | b) WITHIN 1s DEFINE a AS NEXT(x) > 1)", "[x] endless every-row opens each"},
		{"MATCH_RECOGNIZE (PATTERN (^ a $) WITHIN 1s DEFINE a AS x)", "[PREV(TRUE)] endless every-row opens 1"},
	} {
		p := compile(t, test[0]).Plans[0]
		opens := fmt.Sprint("opens ", p.Intake.Opens)
		if p.Intake.OpensEach {
			opens = "opens each"
		}
		word := func(is bool, word string) string { return map[bool]string{true: word}[is] }
		got := slices.DeleteFunc([]string{
			fmt.Sprint(p.Intake.Notes.Slots[:p.Sent]), word(p.OpenEnded, "endless"), word(p.EveryRow, "every-row"), word(p.OpenerOnly, "opener-only"),
			opens, []string{Hidden: "hidden", Useless: "useless", NoOpener: "no-opener"}[p.Intake.Guarded],
		}, func(word string) bool { return word == "" })
		if strings.Join(got, " ") != test[1] {
			t.Errorf("%s\ngot  %s\nwant %s", test[0], strings.Join(got, " "), test[1])
		}
	}
}

func TestConditionsAreDivided(t *testing.T) {
	for condition, want := range map[string]Clause{
		"b.t = 1 AND LAST(b.x) > PREV(x)":              {Row: "b.t = 1 AND LAST(b.x) > PREV(x)"},
		"mine(x) AND SUM(x) > 1 AND t = 1 AND x > a.x": {Row: "t = 1", Residual: "x > a.x AND SUM(x) > 1 AND mine(x)"},
		"x > a.x AND a.k + 1 = lower(k)":               {Equality: "a.k + 1 = lower(k)", Residual: "x > a.x"},
		"k = LAST(b.k, 1)":                             {Equality: "k = LAST(b.k, 1)"},
		"k = FIRST(b.k)":                               {Residual: "k = FIRST(b.k)"}, // that may be the row on offer
		"t = 1 OR x > a.x AND t = 2":                   {Row: "t = 1 OR t = 2", Residual: "t = 1 OR x > a.x AND t = 2"},
		"t = 1 OR x > a.x":                             {Residual: "t = 1 OR x > a.x"},
		"k = a.k + x":                                  {Residual: "k = a.k + x"},
		"1 = a.k":                                      {Residual: "1 = a.k"},
		"k = mine(a.k)":                                {Residual: "k = mine(a.k)"},
	} {
		p := compile(t, "SEQUENCE (a, b+) DEFINE b AS "+condition+" WITHIN 1s").Plans[0]
		if got := p.Intake.Notes.Clauses[1]; got != want {
			t.Errorf("%s: got %+v, want %+v", condition, got, want)
		}
	}
}

// history returns rows whose every slot holds the value, for a list like "a1 b2".
func history(p *Plan, rows string) *expr.List {
	var list expr.List
	for i, row := range strings.Fields(rows) {
		values := slices.Repeat([]event.Value{event.Int(int64(row[1] - '0'))}, p.Sent)
		list = append(list, expr.Taken{Row: &expr.Row{Seq: uint64(i + 1), Values: values}, Label: int(row[0] - 'a')})
	}
	return &list
}

func TestRowOnOfferCountsAsTaken(t *testing.T) {
	for _, condition := range []string{
		"COUNT(*) = 4 AND COUNT(b.*) = 3 AND COUNT(a.*) = 1", "SUM(b.x) = 8 AND MAX(x) = 3 AND COUNT(DISTINCT x) = 3",
		"LAST(b.x, 1) = 3 AND LAST(x, 3) = 1 AND LAST(b.x, 3) IS NULL", "FIRST(b.x, 2) = 2 AND FIRST(b.x, 3) IS NULL AND FIRST(a.x, 1) IS NULL",
	} {
		p := compile(t, "SEQUENCE (a, b+) DEFINE b AS "+condition+" WITHIN 1s").Plans[0]
		rows := *history(p, "a1 b3 b3 b2")
		taken := rows[:3]
		if !p.Form.Variables()[1].Residual(&expr.Env{Row: rows[3].Row, History: &taken}) {
			t.Errorf("%s does not hold", condition)
		}
	}
}

func TestStateTellsRunsApart(t *testing.T) {
	for _, test := range []struct {
		condition, one, other string
		same                  bool
	}{
		{"x > PREV(x)", "a1 b2", "b1 a2", true},
		{"x > a.x", "a1 a2 b3", "b1 a2 b3", true},
		{"x > a.x", "a1 a2 b3", "a1 b2 b3", false},
		{"x > LAST(a.x, 2)", "a1 b2", "b1 a2", false}, // NULL in both, but not for ever
		{"x > FIRST(a.x, 2)", "a1 b2", "b1 a2", true},
		{"x > FIRST(a.x, 2)", "a1 a2", "b1 a2", false},
		{"COUNT(a.*) > 1", "a1 b2", "b1 a2", true},
		{"SUM(a.x) > 1", "a1 a2 b3", "b1 b2 a3", true},
		{"AVG(a.x) > 1", "a1 a2 b3", "b1 b2 a3", false},
		{"COUNT(DISTINCT a.x) > 1", "a1 b2", "b1 a2", false},
		{"FIRST(CLASSIFIER()) = 'A'", "a1 b2", "b1 b2", false},
		{"PREV(CLASSIFIER()) = 'A'", "a1 b2", "b1 b2", true},
		{"PREV(CLASSIFIER(), 2) = 'A'", "a1 b2", "b1 b2", false},
	} {
		p := compile(t, "MATCH_RECOGNIZE (PATTERN ((a | b)+ c) DEFINE c AS "+test.condition+")").Plans[0]
		state := func(rows string) string {
			return string(p.Form.(*Recognize).Reads.AppendState(nil, &expr.Env{History: history(p, rows)}))
		}
		if same := state(test.one) == state(test.other); same != test.same {
			t.Errorf("%s after %s and %s: the same state is %v", test.condition, test.one, test.other, same)
		}
	}
}

func TestMatchNumberIsLeftToTheMerger(t *testing.T) {
	p := compile(t, `MATCH_RECOGNIZE (MEASURES MATCH_NUMBER() * 10 + a.x AS m1, SUM(b.x * MATCH_NUMBER()) AS m2, COUNT(*) AS m3,
		FIRST(CLASSIFIER() || MATCH_NUMBER(), 1) AS m4, LAST(MATCH_NUMBER(), 5) AS m5, ARRAY_AGG(DISTINCT -MATCH_NUMBER()) AS m6
		PATTERN (a b+) DEFINE a AS TRUE)`).Plans[0]
	rows := history(p, "a1 b2 b3")
	output := p.AppendOutput(nil, &expr.Env{History: rows}, (*rows)[0].Row)
	values := p.Number(nil, &expr.Env{MatchNumber: 7}, output)
	if got, want := string(render.AppendJSON(nil, event.Array(values...), nil)), `[71,35,3,"B7",null,[-7]]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if len(output) != p.Outputs() || len(values) != p.Width() {
		t.Errorf("%d and %d values, but the plan says %d and %d", len(output), len(values), p.Outputs(), p.Width())
	}
}

func TestOneRuleChecksAnOrder(t *testing.T) {
	var text string
	for _, head := range []string{
		"WHERE x MATCH_RECOGNIZE (PARTITION BY k ORDER BY t", "LET k = x MATCH_RECOGNIZE (PARTITION BY k ORDER BY t",
		"MATCH_RECOGNIZE (PARTITION BY k ORDER BY t", "MATCH_RECOGNIZE (ORDER BY k, t", "MATCH_RECOGNIZE (PARTITION BY k ORDER BY t DESC",
		"MATCH_RECOGNIZE (PARTITION BY k ORDER BY t",
	} {
		text += head + " PATTERN (a) DEFINE a AS x = 1);"
	}
	for i, p := range compile(t, text).Plans {
		if checks := p.Intake.Order != nil; checks != (i < 5) {
			t.Errorf("rule %d checks its order: %v", i+1, checks)
		}
	}
}

func TestRulesShareFields(t *testing.T) {
	set := compile(t, `SEQUENCE (a) WITHIN 1s MEASURES x AS x, y AS y; SEQUENCE (a) WITHIN 1s MEASURES y AS y, PREV(y) AS before`)
	first, second := set.Plans[0], set.Plans[1]
	if got := fmt.Sprint(first.Shared, second.Shared, second.Name); got != "[0 1] [1 -1]rule2" {
		t.Errorf("got %s", got)
	}
}
