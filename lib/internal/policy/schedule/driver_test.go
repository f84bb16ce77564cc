package schedule

import (
	"fmt"
	"testing"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/queue"
)

// driver is the least of a splitter, for one rule. Its instances finish each copy at once, and report its cost as its latency.
// Package sim tests the policies under the real one.
type driver struct {
	Scheduler
	board      *Board
	partitions []Partition
	cost       func(*Copy) time.Duration
	silent     bool // no copy is sent
	warnings   []string

	now     time.Duration
	seq     uint64
	open    queue.Queue[*Window]
	arrival Arrival
	copies  int
}

func newDriver(t testing.TB, name string, instances int, rule Rule, o Options) *driver {
	return newDriverOn(t, name, &Board{Rules: []Rule{rule}, Instances: make([]Instance, instances), TwoWay: true, Speed: 1}, o)
}

func newDriverOn(t testing.TB, name string, board *Board, o Options) *driver {
	d := &driver{board: board, partitions: newPartitions(1), cost: func(*Copy) time.Duration { return time.Microsecond }}
	o.Warn = func(format string, a ...any) { d.warnings = append(d.warnings, fmt.Sprintf(format, a...)) }
	var err error
	if d.Scheduler, err = New(name, board, o); err != nil {
		t.Fatal(err)
	}
	return d
}

func newPartitions(n int) []Partition {
	partitions := make([]Partition, n)
	for i := range partitions {
		partitions[i].ID = uint32(i)
	}
	return partitions
}

// event returns the instance of the window that it opens, if it does.
func (d *driver) event(gap time.Duration, key int, steps uint64, opens bool) (instance int) {
	d.now, d.seq = d.now+gap, d.seq+1
	for within := d.board.Rules[0].Within; within > 0 && d.open.Len() > 0 && (*d.open.Front()).Due+within <= d.now; d.open.Drop(1) {
		d.board.Remove(*d.open.Front())
		d.Closed(*d.open.Front(), ByDeadline, d.now)
	}
	p, at := &d.partitions[key], event.Point{Time: int64(d.now), Seq: d.seq}
	d.arrival = Arrival{At: at, Due: d.now, Partition: p, Type: steps, Opens: opens}
	for _, m := range d.Arrived(&d.arrival) {
		for _, w := range m.Windows {
			d.board.Reassign(w, m.To)
		}
	}
	if opens {
		w := &Window{Partition: p, Opener: at, Due: d.now, Start: p.Rows}
		w.Instance = d.Place(w)
		d.board.Add(w)
		d.open.Push(w)
		instance = w.Instance
	}
	for i := 0; i < len(p.Holders) && !d.silent; i++ {
		h := &p.Holders[i]
		c := []Copy{{At: at, Due: d.now, Type: steps, Windows: int32(h.Windows), Positions: p.Positions(h)}}
		d.copies++
		if d.Sent(h.Instance, &c[0]); d.board.TwoWay {
			c[0].Cost = d.cost(&c[0])
			d.Done(h.Instance, c, d.now+c[0].Cost)
		}
	}
	p.Rows++
	return instance
}

// place opens so many windows, a millisecond apart, and returns their instances.
func (d *driver) place(n int) (instances []int) {
	for range n {
		instances = append(instances, d.event(time.Millisecond, 0, 1, true))
	}
	return instances
}

func (d *driver) used() (instances int) {
	for _, instance := range d.board.Instances {
		if instance.Windows > 0 {
			instances++
		}
	}
	return instances
}
