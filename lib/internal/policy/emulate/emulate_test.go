package emulate

import (
	"slices"
	"testing"
	"time"
)

func TestTrafficCountsTheVehiclesInEachWindow(t *testing.T) {
	cost, _ := New("traffic")
	// Vehicles 1 and 4 have their windows here. 2 comes again, in a replay.
	for _, seq := range []uint64{1, 4, 5, 2, 2} {
		if got := cost(seq, true, slices.Values([]uint64{1})); got != time.Microsecond {
			t.Errorf("L1 event %d costs %v", seq, got)
		}
	}
	if got, want := cost(6, false, slices.Values([]uint64{1, 4})), 2*time.Microsecond+(4+2)*1875; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFacesCost24To36Milliseconds(t *testing.T) {
	var costs []time.Duration
	for seq := range uint64(10_000) {
		costs = append(costs, Faces(seq, false, Load{Windows: 3})/3)
	}
	slices.Sort(costs)
	for i, want := range map[int]time.Duration{0: 24, 2500: 27, 5000: 30, 9999: 36} {
		if costs[i].Round(time.Millisecond/2) != want*time.Millisecond {
			t.Errorf("cost %d of 10000 is %v", i, costs[i])
		}
	}
	if _, err := New("ticks"); err == nil {
		t.Error("a workload without costs was taken")
	}
}
