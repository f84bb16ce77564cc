package window

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/stream/chunk"
)

var oddRules = []string{
	"PARTITION BY k SEQUENCE (a, b) DEFINE a AS c = %d, b AS c = %d AND v > a.v WITHIN 9s MEASURES b.n.x AS x",
	"PARTITION BY k SEQUENCE (a, b) DEFINE a AS c > 20 + %d AND 1 / v > 0, b AS c <= %d AND v > c UNTIL v >= 28 WITHIN 9s",
	"LET w = regexp_extract(k, '(\\d+)$', 1), r = c / v WHERE w IS NOT NULL AND c = %d AND r > 0.%d PARTITION BY w SEQUENCE (a) WITHIN 1s MEASURES a.r AS r",
	"WHERE n.x = %d PARTITION BY k SEQUENCE (a, b) DEFINE a AS c > %d AND v > PREV(v) WITHIN 9s MEASURES a.n.y AS y, a.absent AS z",
	"PARTITION BY n.x SEQUENCE (a, ADJACENT b) DEFINE a AS c = %d, b AS v > %d WITHIN 3s MEASURES b.v AS v",
	"SEQUENCE (a, b, d) DEFINE a AS c >= 2%d AND v < 9, b AS c > 2%d, d AS 27 < c WITHIN 1s MEASURES a.v AS v",
	"SEQUENCE (a, b, d) DEFINE a AS v < %d.5, b AS v <= %d.0, d AS v < 1.0 WITHIN 1s MEASURES a.v AS v",
	"LET r = v %% (c - %d) SEQUENCE (a) DEFINE a AS k LIKE '%%%d' WITHIN 1s MEASURES a.r AS r",
}

// oddStream has a few shapes, and now and then a value of another kind.
func oddStream(r *rand.Rand, count int) (events []event.Event) {
	shapes := []*event.Shape{{Names: []string{"k", "c", "v", "n"}}, {Names: []string{"V", "c", "k", "n.x"}}, {Names: []string{"c", "other"}}}
	mixed := r.IntN(2) == 0
	for i := range count {
		e := event.Event{Seq: uint64(i + 1), Time: int64(i) * 1e8, Shape: shapes[0]}
		if mixed && r.IntN(4) == 0 {
			e.Shape = shapes[r.IntN(len(shapes))]
		}
		for _, name := range e.Shape.Names {
			v := event.Int(r.Int64N(30))
			switch {
			case r.IntN(60) == 0:
				v = []event.Value{{}, event.Text("odd"), event.Text("3"), event.Float(2), event.Bool(true)}[r.IntN(5)]
			case name == "k":
				v = event.Text(fmt.Sprint("a-long-key-", r.IntN(12)))
			case name == "n":
				v = event.Object([]string{"x", fmt.Sprint("y", i/20)}, []event.Value{v, v})
			}
			e.Values = append(e.Values, v)
		}
		events = append(events, e)
	}
	return events
}

// outcome returns all that a finder says of events, which it gets in chunks of that size.
func outcome(t *testing.T, text string, events []event.Event, size int) (lines []string) {
	f, c := find(t, text, Options{}), new(Classified)
	for part := range slices.Chunk(events, size) {
		for f.Classify(c, chunk.Of(part)); c.Done < len(part); {
			uses, err := f.Next(c, len(part))
			if err != nil {
				t.Fatal(err)
			}
			for _, use := range uses {
				lines = append(lines, fmt.Sprint(use.Rule, describe(use)))
			}
		}
	}
	warnings, _ := f.Missing()
	return append(lines, fmt.Sprint(f.Counts(), warnings))
}

func TestChunksAndTheFilterChangeNothing(t *testing.T) {
	dropped := 0
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		var texts []string
		for range 1 + r.IntN(6) {
			texts = append(texts, fmt.Sprintf(oddRules[r.IntN(len(oddRules))], r.IntN(9), r.IntN(9)))
		}
		text, events := strings.Join(texts, ";"), oddStream(r, 1500)
		var passed []event.Event
		filter := NewFilter(compile(t, text), Options{})
		for part := range slices.Chunk(events, 500) {
			for _, row := range filter.Select(chunk.Of(part), nil) {
				passed = append(passed, part[row])
			}
		}
		dropped += len(events) - len(passed)
		want := outcome(t, text, events, 1)
		for name, got := range map[string][]string{
			"in small chunks": outcome(t, text, events, 37), "in one chunk": outcome(t, text, events, len(events)), "filtered": outcome(t, text, passed, 100),
		} {
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d, %s: %s\n%d uses and %s, want %d and %s", seed, name, text, len(got), got[len(got)-1], len(want), want[len(want)-1])
			}
		}
	}
	if dropped < 10_000 {
		t.Errorf("the filter dropped only %d events", dropped)
	}
}

func TestFindingsAreBounded(t *testing.T) {
	text := strings.Repeat("PARTITION BY k SEQUENCE (a, b) DEFINE a AS 1 / v > 0.5 WITHIN 1s MEASURES a.n.x AS x;", 100)
	events := oddStream(rand.New(rand.NewPCG(1, 0)), 700)
	if c := find(t, text, Options{}).Classify(new(Classified), chunk.Of(events)); c.bytes() > maxFindings || c.to == len(events) {
		t.Errorf("the findings of %d rows have %d bytes", c.to, c.bytes())
	}
	if !slices.Equal(outcome(t, text, events, len(events)), outcome(t, text, events, 1)) {
		t.Error("the outcome differs when a chunk is classified in parts")
	}
}

func TestLongLetsShortenTheStrip(t *testing.T) {
	text := "LET w0 = k || k"
	for i := range 12 {
		text += fmt.Sprintf(", w%d = w%d || w%[2]d", i+1, i)
	}
	text += " SEQUENCE (a) DEFINE a AS length(w12) > 0 WITHIN 1s MEASURES 1 AS m"
	events := oddStream(rand.New(rand.NewPCG(1, 0)), 50)
	if c := find(t, text, Options{}).Classify(new(Classified), chunk.Of(events)); c.text > maxFindings || c.to == len(events) {
		t.Errorf("the LETs of %d rows have %d bytes", c.to, c.text)
	}
	if !slices.Equal(outcome(t, text, events, len(events)), outcome(t, text, events, 1)) {
		t.Error("the outcome differs when a chunk is classified in parts")
	}
}

func TestALetIsWorkedOutOnlyForTheStepsThatReadIt(t *testing.T) {
	for measure, want := range map[string]string{"b.w": `[null]["B"]`, "MAX(b.w) || a.w": `["A"]["B"]`, "w": `["A"]["B"]`} {
		f := find(t, "LET w = upper(k) SEQUENCE (a, b) DEFINE a AS c = 1, b AS c = 2 WITHIN 9s MEASURES "+measure+" AS m", Options{})
		got := json(offer(t, f, parse(1, "k=a c=1"))[0].Row.Values...)
		if got += json(offer(t, f, parse(2, "k=b c=2"))[0].Row.Values...); got != want {
			t.Errorf("%s: got %s, want %s", measure, got, want)
		}
	}
}

// Terms are tested from left to right, and every LET that the rule needs is worked out, as far as the counts can show.
func TestCheapTermsFirstChangeNoCount(t *testing.T) {
	for _, test := range []struct {
		where, event string
		mixed, zero  uint64
	}{
		{"regexp_like(k, 'a') AND c > 1", "k=a c=text v=1", 1, 0},
		{"regexp_like(k, 'a') AND c > 1", "k=b c=text v=1", 0, 0},
		{"1 / v > 0 AND c > 1", "k=a c=0 v=0", 0, 1},
		{"c > 1 AND 1 / v > 0", "k=a c=0 v=0", 0, 0},
		{"c > 1 AND r > 0", "k=a c=0 v=0", 0, 1},
	} {
		f := find(t, "LET r = 1 / v WHERE "+test.where+" SEQUENCE (a) WITHIN 1s MEASURES 1 AS m", Options{})
		offer(t, f, parse(1, test.event))
		if got := f.Counts(); got["mixed_kinds"] != test.mixed || got["division_by_zero"] != test.zero {
			t.Errorf("%s on %s: %v", test.where, test.event, got)
		}
	}
}
