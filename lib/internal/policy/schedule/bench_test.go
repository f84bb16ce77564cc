package schedule

import (
	"fmt"
	"math/rand"
	"testing"
	"time"
)

// warmModel returns the paper's controller, with statistics of three types of event.
func warmModel(b *testing.B, bins int) *driver {
	d := newDriver(b, "model", 8, Rule{Within: time.Second}, Options{Bound: time.Second, Bins: bins})
	random := rand.New(rand.NewSource(1))
	d.cost = func(c *Copy) time.Duration {
		return time.Duration(c.Windows) * time.Duration(1+random.Intn(1000*int(c.Type)))
	}
	for range 20_000 {
		d.event(time.Duration(random.ExpFloat64()*1e7), 0, uint64(1+random.Intn(3)), random.Intn(4) == 0)
	}
	return d
}

func BenchmarkModelDecision(b *testing.B) {
	for _, bins := range []int{2, 8, 32, 128} {
		b.Run(fmt.Sprint("bins=", bins), func(b *testing.B) {
			d := warmModel(b, bins)
			w := &Window{Partition: &d.partitions[0], Due: d.now}
			for b.Loop() {
				d.Place(w)
			}
		})
	}
}

// BenchmarkModelUpdate is an event's arrival and its cost sample, at 1,000 events a second.
func BenchmarkModelUpdate(b *testing.B) {
	for _, bins := range []int{2, 8, 32, 128} {
		b.Run(fmt.Sprint("bins=", bins), func(b *testing.B) {
			d := warmModel(b, bins)
			a, done := &Arrival{Due: d.now, Partition: &d.partitions[0]}, []Copy{{Windows: 10}}
			for n := uint64(1); b.Loop(); {
				n = n*6364136223846793005 + 1
				a.Due += time.Duration(n>>44) * 2
				a.At.Time, a.Type, a.Opens = int64(a.Due), 1+n>>63, n>>62 == 0
				done[0].Type, done[0].Cost = a.Type, time.Duration(1+n>>50)
				d.Arrived(a)
				d.Done(0, done, a.Due)
			}
		})
	}
}

// BenchmarkAutoDecision is an opener's arrival and the placing of its window, with
// 1,000 instances and a million windows open. The board's own work is in it too.
func BenchmarkAutoDecision(b *testing.B) {
	const windows, gap = 1_000_000, time.Millisecond
	for _, c := range []struct {
		name      string
		keys      int
		rule      Rule
		perWindow time.Duration
	}{
		{"keyed", 100_000, Rule{Keyed: true}, 20 * time.Millisecond},
		{"unkeyed", 1, Rule{}, 800 * time.Nanosecond},
		{"movable", 1, Rule{OpenerOnly: true}, 800 * time.Nanosecond},
	} {
		var d *driver
		random := rand.New(rand.NewSource(1))
		b.Run(c.name, func(b *testing.B) {
			if d == nil {
				c.rule.Within = windows * gap
				d = newDriver(b, "auto", 1000, c.rule, Options{Bound: time.Second})
				d.partitions = newPartitions(c.keys)
				d.cost = func(sent *Copy) time.Duration { return time.Duration(sent.Windows) * c.perWindow }
				for i := range windows + 10_000 {
					d.silent = i > 1000 && i%1000 > 0 // enough copies for costs to be learnt
					d.event(gap, random.Intn(c.keys), 1, true)
				}
			}
			d.silent = true
			for b.Loop() {
				d.event(gap, random.Intn(c.keys), 1, true)
			}
			b.ReportMetric(float64(d.board.Open), "windows")
			b.ReportMetric(float64(d.used()), "instances")
		})
	}
}

// BenchmarkThroughput is every call that the splitter makes for an event which opens a window, with 100 keys.
func BenchmarkThroughput(b *testing.B) {
	d := newDriver(b, "auto", 2, Rule{Keyed: true, Within: 10 * time.Second}, Options{})
	const keys, batch = 100, 512
	d.partitions = newPartitions(keys)
	for i := range 20_000 {
		d.event(time.Millisecond, i%keys, 1, true)
	}
	a, w, done := new(Arrival), new(Window), make([]Copy, batch)
	for i := 0; b.Loop(); i++ {
		p := &d.partitions[i%keys]
		a.Partition, w.Partition = p, p
		d.Arrived(a)
		d.Sent(d.Place(w), &done[i%batch])
		d.Closed(w, ByDeadline, 0)
		p.Rows++
		if p.Oldest.Start++; i%batch == 0 {
			d.Done(0, done, 0)
		}
	}
}
