package trace

import (
	"cmp"
	"time"

	"github.com/cep/cep/lib/internal/pack"
	"github.com/cep/cep/lib/internal/policy/schedule"
	"github.com/cep/cep/lib/internal/stream/frame"
)

// Recorder is a scheduler that passes every call on to another, and notes it.
type Recorder struct {
	schedule.Scheduler

	Totals // for the caller to set before End

	twoWay    bool
	instances int // that the trace has announced
	out       []byte
	seq       uint64        // of the latest arrival
	now       time.Duration // the latest reading of the clock

	arrivals, placements, closings, copies rows
}

// rows is an open frame.
type rows struct {
	bytes []byte
	count int
}

// frameBytes is where frames are cut.
const frameBytes = 64 << 10

// NewRecorder starts a trace.
func NewRecorder(inner schedule.Scheduler, board *schedule.Board, h Header) *Recorder {
	h.Preamble, h.Scheduler = frame.NewPreamble(frame.Trace), cmp.Or(h.Scheduler, schedule.Default)
	h.Rules, h.Instances, h.TwoWay, h.Speed = board.Rules, len(board.Instances), board.TwoWay, board.Speed
	return &Recorder{Scheduler: inner, twoWay: board.TwoWay, instances: h.Instances, out: frame.Append(nil, frame.Head, h)}
}

// Take returns the frames that are whole, if any. They are the caller's to keep.
func (r *Recorder) Take() []byte {
	out := r.out
	r.out = nil
	return out
}

// Flush ends the open frames, so that the next Take returns all that has been noted.
func (r *Recorder) Flush() {
	// In this order no row speaks of an arrival that a cut-off trace lacks.
	r.cut(arrivalsFrame, &r.arrivals)
	r.cut(placementsFrame, &r.placements)
	r.cut(closingsFrame, &r.closings)
	r.cut(copiesFrame, &r.copies)
}

// End returns the rest of the trace, with its last frame.
func (r *Recorder) End(stopped bool) []byte {
	r.Flush()
	name := frame.End
	if stopped {
		name = frame.Stopped
	}
	return frame.Append(r.Take(), name, r.Totals)
}

func (r *Recorder) cut(name string, open *rows) {
	if open.count > 0 {
		r.out = frame.AppendRows(r.out, name, open.count, open.bytes)
		open.bytes, open.count = open.bytes[:0], 0
	}
}

func (r *Recorder) add(open *rows, row ...int64) {
	open.bytes = pack.AppendArray(open.bytes, len(row))
	for _, n := range row {
		open.bytes = pack.AppendInt(open.bytes, n)
	}
	if open.count++; len(open.bytes) >= frameBytes {
		r.Flush()
	}
}

// slot returns an instance's number for a row, and first announces the instance if the board has grown.
func (r *Recorder) slot(instance int) int64 {
	if instance >= r.instances {
		r.instances = instance + 1
		r.out = frame.Append(r.out, grownFrame, grown{r.instances})
	}
	return int64(instance)
}

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// Arrived notes an arrival.
func (r *Recorder) Arrived(a *schedule.Arrival) []schedule.Move {
	r.seq, r.now = a.At.Seq, max(r.now, a.Due)
	p := a.Partition
	r.add(&r.arrivals, a.At.Time, int64(a.At.Seq), int64(a.Due), int64(p.Rule), int64(a.Type), int64(p.ID), bit(a.Opens))
	return r.Scheduler.Arrived(a)
}

// Place notes a window's first instance.
func (r *Recorder) Place(w *schedule.Window) int {
	instance := r.Scheduler.Place(w)
	r.add(&r.placements, int64(w.Partition.Rule), int64(w.Opener.Seq), r.slot(instance), int64(w.Due))
	return instance
}

// Moved notes a window's next instance.
func (r *Recorder) Moved(w *schedule.Window, from int) {
	r.add(&r.placements, int64(w.Partition.Rule), int64(w.Opener.Seq), r.slot(w.Instance), int64(r.now))
	r.Scheduler.Moved(w, from)
}

// Closed notes a window's end.
func (r *Recorder) Closed(w *schedule.Window, why schedule.Closing, now time.Duration) {
	r.add(&r.closings, int64(w.Partition.Rule), int64(w.Opener.Seq), int64(why), int64(r.seq), int64(now))
	r.Scheduler.Closed(w, why, now)
}

// Sent notes a copy of which no more will be heard.
func (r *Recorder) Sent(instance int, c *schedule.Copy) {
	r.Scheduler.Sent(instance, c)
	if !r.twoWay {
		r.addCopy(instance, c, 0)
	}
}

// Done notes copies, with their costs and latencies.
func (r *Recorder) Done(instance int, copies []schedule.Copy, now time.Duration) {
	r.now = max(r.now, now)
	for i := range copies {
		r.addCopy(instance, &copies[i], max(now-copies[i].Due, 0))
	}
	r.Scheduler.Done(instance, copies, now)
}

func (r *Recorder) addCopy(instance int, c *schedule.Copy, latency time.Duration) {
	r.add(&r.copies, r.slot(instance), int64(c.At.Seq), int64(c.Due), int64(c.Rule), int64(c.Type),
		int64(c.Windows), int64(c.Positions), bit(c.Replay), bit(c.Repeat), int64(c.Cost), int64(latency))
}
