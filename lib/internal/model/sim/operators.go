package sim

import (
	"cmp"
	"encoding/binary"
	"slices"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/engine/protocol"
	"github.com/cep/cep/lib/internal/engine/splitter"
	"github.com/cep/cep/lib/internal/engine/trace"
	"github.com/cep/cep/lib/internal/policy/emulate"
	"github.com/cep/cep/lib/internal/policy/schedule"
	"github.com/cep/cep/lib/internal/queue"
	"github.com/cep/cep/lib/internal/stream/frame"
)

// operators are the instances: each works off its copies in order, and reports
// every one with its cost. They stand between the splitter and the scheduler
// to see what is sent, and tell the scheduler nothing but by feedback.
type operators struct {
	schedule.Scheduler
	workload *Workload
	splitter *splitter.Splitter
	delay    time.Duration

	all      []operator
	waiting  queue.Heap[*operator]
	first    int // the first arrival of the event being routed
	now      time.Duration
	frames   []byte
	sample   [1]protocol.Sample
	accounts [][]account // by rule and partition
}

type operator struct {
	index    int
	free     time.Duration
	progress protocol.Progress // once it has done all that it was sent
	reports  queue.Queue[report]
}

type report struct {
	at, cost, busy time.Duration
	rows, notes    uint64
	through        event.Point
	state          *protocol.State // if set, the report is the answer to a request for state
}

// account is what a partition's costs depend on, beyond what a Copy says.
type account struct {
	openers      uint64
	before       map[uint64]uint64 // by open window: the openers before its own
	sums         map[int]uint64    // of those, by instance
	replayed     uint64            // the openers that the windows of the latest hand-over have seen, summed
	rows, copies uint64
}

func newOperators(w *Workload, c Config) *operators {
	o := &operators{workload: w, delay: c.Delay, all: make([]operator, c.Instances), accounts: make([][]account, len(w.Rules))}
	for i := range o.all {
		o.all[i].index, o.all[i].progress.Through = i, match.AtStart
	}
	return o
}

func (o *operators) account(rule int, partition uint32) *account {
	for int(partition) >= len(o.accounts[rule]) {
		o.accounts[rule] = append(o.accounts[rule], account{before: map[uint64]uint64{}, sums: map[int]uint64{}})
	}
	return &o.accounts[rule][partition]
}

func (o *operators) Arrived(a *schedule.Arrival) []schedule.Move {
	o.now = a.Due
	o.account(a.Partition.Rule, a.Partition.ID).rows++
	return o.Scheduler.Arrived(a)
}

func (o *operators) Place(w *schedule.Window) int {
	instance, a := o.Scheduler.Place(w), o.account(w.Partition.Rule, w.Partition.ID)
	a.before[w.Opener.Seq] = a.openers
	a.sums[instance] += a.openers
	a.openers++
	return instance
}

// bytesPerStateRow stands in for the size of a row in a state, where the workload does not give that of a copy.
const bytesPerStateRow = 32

// Requested has the giver answer, once it has done its queue. The state holds
// the openers alone if the rule allows, and else every row since the oldest.
func (o *operators) Requested(h *schedule.HandOver) {
	o.Scheduler.Requested(h)
	rows := 0
	for i, w := range h.Windows {
		a := o.account(h.Rule, w.Partition.ID)
		a.sums[h.From] -= a.before[w.Opener.Seq]
		if o.workload.Rules[h.Rule].OpenerOnly {
			rows++
		} else if i == 0 || w.Partition != h.Windows[i-1].Partition {
			rows += int(w.Partition.Rows - w.Start)
		}
	}
	op := &o.all[h.From]
	o.report(op, 0)
	size := float64(rows) * cmp.Or(o.workload.BytesPerCopy, bytesPerStateRow)
	op.reports.Items()[op.reports.Len()-1].state = &protocol.State{Bytes: make([]byte, int(size)), Rows: rows}
}

func (o *operators) HandedOver(h *schedule.HandOver, now time.Duration) {
	o.now = max(o.now, now)
	for i, w := range h.Windows {
		a := o.account(h.Rule, w.Partition.ID)
		if i == 0 || w.Partition != h.Windows[i-1].Partition {
			a.replayed = 0
		}
		a.sums[h.To] += a.before[w.Opener.Seq]
		a.replayed += a.openers - a.before[w.Opener.Seq]
	}
	o.Scheduler.HandedOver(h, now)
}

func (o *operators) Closed(w *schedule.Window, why schedule.Closing, now time.Duration) {
	a := o.account(w.Partition.Rule, w.Partition.ID)
	if !w.InTransit {
		a.sums[w.Instance] -= a.before[w.Opener.Seq]
	}
	delete(a.before, w.Opener.Seq)
	o.Scheduler.Closed(w, why, now)
}

func (o *operators) Sent(instance int, c *schedule.Copy) {
	o.Scheduler.Sent(instance, c)
	cost := o.cost(instance, c)
	op := &o.all[instance]
	op.free = min(max(op.free, o.now)+cost, 4*trace.LongestRun)
	op.progress.Rows++
	op.progress.Busy += cost
	o.report(op, max(cost, 1))
}

func (o *operators) cost(instance int, c *schedule.Copy) time.Duration {
	w, a := o.workload, o.account(int(c.Rule), c.Partition)
	a.copies++
	if !c.Replay {
		arrival := o.first
		for w.Arrivals[arrival].Rule != int(c.Rule) {
			arrival++
		}
		before := a.openers
		if w.Arrivals[arrival].Opens {
			before--
		}
		return w.cost(arrival, instance, emulate.Load{
			Windows: int(c.Windows), Positions: c.Positions, Openers: uint64(c.Windows)*before - a.sums[instance],
		})
	}
	arrival, _ := trace.Find(w.Arrivals, c.At.Seq, int(c.Rule))
	return w.cost(arrival, instance, emulate.Load{Windows: int(c.Windows), Positions: c.Positions, Openers: a.replayed})
}

// report has an operator say, once it has done all that it was sent, how far that is.
func (o *operators) report(op *operator, cost time.Duration) {
	p := &op.progress
	op.reports.Push(report{at: max(op.free, o.now) + o.delay, cost: cost, busy: p.Busy, rows: p.Rows, notes: p.Notes, through: p.Through})
	if op.reports.Len() == 1 {
		o.waiting.Push(op)
	}
}

var rowsFrame = string(frame.Begin(nil, protocol.RowsFrame)[4:])

// mark takes the lanes' frames, and has each operator acknowledge the notes among them.
func (o *operators) mark(at event.Point) {
	o.splitter.Flush()
	for i := range o.all {
		op := &o.all[i]
		if o.frames = o.splitter.Take(i, o.frames[:0]); len(o.frames) == 0 {
			continue
		}
		for rest := o.frames; len(rest) > 0; rest = rest[4+binary.BigEndian.Uint32(rest):] {
			if string(rest[4:4+len(rowsFrame)]) != rowsFrame {
				op.progress.Notes++
			}
		}
		op.progress.Through = at
		o.report(op, 0)
	}
}

// reportUntil gives the splitter the feedback that reaches it up to a time.
func (o *operators) reportUntil(now time.Duration) error {
	for len(o.waiting) > 0 && o.waiting[0].reports.Front().at <= now {
		op := o.waiting[0]
		r := *op.reports.Front()
		if op.reports.Drop(1); op.reports.Len() == 0 {
			o.waiting.Pop()
		} else {
			o.waiting.Sink(0)
		}
		if r.state != nil {
			if err := o.splitter.State(op.index, *r.state, r.at); err != nil {
				return err
			}
			continue
		}
		progress := protocol.Progress{Through: r.through, Rows: r.rows, Notes: r.notes, Busy: r.busy}
		if r.cost > 0 {
			o.sample[0] = protocol.Sample{Row: r.rows - 1, Cost: r.cost}
			progress.Samples = o.sample[:]
		}
		if err := o.splitter.Feedback(op.index, &progress, r.at); err != nil {
			return err
		}
	}
	return nil
}

// lightCopies returns the copies of an event in the partitions of keyed rules, but for the largest. It is 0 if there are none.
func (o *operators) lightCopies() float64 {
	var rows, copies uint64
	var largest account
	for _, a := range slices.Concat(o.keyed()...) {
		if rows, copies = rows+a.rows, copies+a.copies; a.rows > largest.rows {
			largest = a
		}
	}
	if rows == largest.rows {
		return 0
	}
	return float64(copies-largest.copies) / float64(rows-largest.rows)
}

func (o *operators) keyed() (accounts [][]account) {
	for rule, r := range o.workload.Rules {
		if r.Keyed {
			accounts = append(accounts, o.accounts[rule])
		}
	}
	return accounts
}

// Before orders operators by their next report.
func (op *operator) Before(other *operator) bool {
	return op.reports.Front().at < other.reports.Front().at
}
