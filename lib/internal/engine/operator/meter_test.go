package operator

import (
	"slices"
	"testing"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/engine/protocol"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
)

func TestTheRowOfAFunctionsFirstCallGivesNoSample(t *testing.T) {
	rules, err := rule.Compile([]rule.Source{{Name: "test", Text: "SEQUENCE (a, EACH b) DEFINE b AS f(n, a.n) WITHIN 1h"}})
	if err != nil {
		t.Fatal(err)
	}
	var now time.Duration
	var costs []time.Duration
	next := 5 * time.Second
	o := New(Config{
		Rules: rules, Stopwatch: func() time.Duration { return now },
		Call: func(string, []event.Value) (event.Value, error) {
			now, next = now+next, 25*time.Millisecond
			return event.Bool(false), nil
		},
		Send: func(frames []byte) error {
			for _, f := range split(frames) {
				var p protocol.Progress
				if f.Name == protocol.ProgressFrame && f.Decode(&p) == nil {
					for _, sample := range p.Samples {
						costs = append(costs, sample.Cost)
					}
				}
			}
			return nil
		},
	})
	for seq := uint64(1); seq <= 3; seq++ {
		w, u := protocol.NewRowWriter(protocol.LayoutOf(rules)), match.Use{Row: expr.Row{Seq: seq, Time: int64(seq), Satisfies: 3}}
		w.Add(&u, event.Append(nil, slices.Repeat([]event.Value{event.Int(int64(seq))}, rules.Plans[0].Sent)...), seq == 1)
		if err := o.Handle(split(w.Cut(nil))[0]); err != nil {
			t.Fatal(err)
		}
	}
	if err := o.Flush(); err != nil {
		t.Fatal(err)
	}
	if want := []time.Duration{0, 25 * time.Millisecond}; !slices.Equal(costs, want) {
		t.Errorf("the opener, the first call and the second gave the samples %v, want %v", costs, want)
	}
}
