package scenario

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cep/cep/lib/event"
)

func all(t *testing.T, name string, o Options, batch int) (events []event.Event) {
	t.Helper()
	g, err := New(name, o)
	if err != nil {
		t.Fatal(err)
	}
	for next := g.Next(batch); len(next) > 0; next = g.Next(batch) {
		for _, e := range next {
			if e.Seq != uint64(len(events)+1) || e.Seq > 1 && e.Time < events[len(events)-1].Time {
				t.Fatalf("%s: event %d at %d is out of order", name, e.Seq, e.Time)
			}
			e.Values = slices.Clone(e.Values)
			events = append(events, e)
		}
	}
	if g.Share() != 1 {
		t.Errorf("%s: at the end the share is %g", name, g.Share())
	}
	return events
}

func TestTheSeedAloneDecides(t *testing.T) {
	same := func(a, b event.Event) bool { return a.Time == b.Time && slices.Equal(a.Values, b.Values) }
	for _, kind := range Kinds {
		first := all(t, kind.Name, Options{Seed: 1, Events: 200}, 7)
		if len(first) != 200 || !slices.EqualFunc(first, all(t, kind.Name, Options{Seed: 1, Events: 200}, 512), same) {
			t.Errorf("%s: one seed gave two streams", kind.Name)
		}
		if slices.EqualFunc(first, all(t, kind.Name, Options{Seed: 2, Events: 200}, 512), same) {
			t.Errorf("%s: two seeds gave one stream", kind.Name)
		}
	}
}

func near(t *testing.T, what string, got int, want float64) {
	t.Helper()
	if math.Abs(float64(got)-want) > 4*math.Sqrt(want) {
		t.Errorf("%s: got %d, want about %g", what, got, want)
	}
}

func TestTraffic(t *testing.T) {
	entered := map[string]int64{}
	var byTenMinutes [19]int
	for _, e := range all(t, "traffic", Options{Seed: 3}, 512) {
		plate := e.Get("plate").Text()
		at, seen := entered[plate]
		if e.Get("checkpoint").Text() == "L1" && !seen {
			entered[plate] = e.Time
			byTenMinutes[(e.Time-Epoch)/int64(10*time.Minute)]++
		} else if travel := time.Duration(e.Time - at); !seen || travel < 90*time.Second || travel > 110*time.Second {
			t.Fatalf("%s took %s", plate, travel)
		}
	}
	integral := func(s float64) float64 { return 2.75*s - 2.25*7200/(2*math.Pi)*math.Sin(2*math.Pi*s/7200) }
	for i, got := range byTenMinutes[:18] {
		near(t, "vehicles in ten minutes", got, integral(float64(i+1)*600)-integral(float64(i)*600))
	}
}

func TestFaces(t *testing.T) {
	for name, surge := range map[string]int{"faces": 1, "faces-surge": 3} {
		events := all(t, name, Options{Seed: 3, Duration: 1199 * time.Second}, 512)
		requests, frames := 0, map[int64]int{}
		for _, e := range events {
			since := time.Duration(e.Time - Epoch)
			frame := int64(since / (2 * time.Second))
			if e.Get("type").Text() == "request" {
				requests++
			} else if frames[frame]++; since%(2*time.Second) != time.Duration(frames[frame]-1)*10*time.Millisecond {
				t.Fatalf("%s: a face at %s", name, since)
			}
		}
		near(t, "requests", requests, 1199)
		for frame := range int64(600) {
			times := 1
			if frame%300 >= 270 {
				times = surge
			}
			if n := frames[frame]; n < 2*times || n > 6*times || n%times != 0 {
				t.Fatalf("%s: frame %d has %d faces", name, frame, n)
			}
		}
	}
}

func TestEmbeddingsTellPeopleApart(t *testing.T) {
	events := all(t, "faces", Options{Seed: 5, Events: 120}, 512)
	alike := 0
	for i, a := range events {
		x := slices.Collect(a.Get("embedding").Items())
		for _, b := range events[:i] {
			var sum float64
			for k, y := range slices.Collect(b.Get("embedding").Items()) {
				sum += (x[k].Float() - y.Float()) * (x[k].Float() - y.Float())
			}
			if same := a.Get("person") == b.Get("person"); same != (math.Sqrt(sum) < 0.5) {
				t.Fatalf("events %d and %d are %g apart", a.Seq, b.Seq, math.Sqrt(sum))
			} else if same {
				alike++
			}
		}
	}
	if alike == 0 {
		t.Error("nobody was seen twice")
	}
}

func TestTicksFollowTheRate(t *testing.T) {
	events := all(t, "ticks", Options{Rate: 250, Duration: time.Second}, 64)
	if last := events[len(events)-1]; len(events) != 250 || last.Get("ts").Int() != 1000 || last.Time != int64(time.Second) {
		t.Errorf("%d ticks, the last %v", len(events), last)
	}
}

func TestRefusals(t *testing.T) {
	for want, o := range map[string]Options{"--rate -1": {Rate: -1}, "--rate NaN": {Rate: math.NaN()}, "--duration": {Duration: -1}} {
		if _, err := New("traffic", o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", o, err)
		}
	}
	if _, err := New("trafic", Options{}); err == nil || !strings.Contains(err.Error(), "traffic") {
		t.Errorf("a wrong name: %v", err)
	}
}
