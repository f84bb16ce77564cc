package source

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/input/order"
	"github.com/cep/cep/lib/internal/sink"
	"github.com/cep/cep/lib/internal/stream/checkpoint"
	"github.com/cep/cep/lib/wire"
)

const (
	markEvents = 8192                  // between marks, while events flow
	markPeriod = 50 * time.Millisecond // between marks, in a paced run
)

// Options say how inputs become one stream.
type Options struct {
	Disorder time.Duration // how far each input may be out of order
	Memory   int64         // bounds the events held for that, if not zero
	Idle     time.Duration // after so long a silence time runs on, if not zero
	Arrival  bool          // an event's time is when it was read
	Counted  bool          // with Arrival: time passes by a second with each event, and not by the clock
	Speed    float64       // times real time; unpaced if zero
	Complete bool          // nothing is missing after the end of the inputs
	Zone     string
	Policy   Policy

	// Joiners brings inputs while the run goes on. Such a run has no end.
	Joiners <-chan Origin

	// Settings spells all that the events depend on, beside the inputs and these options.
	Settings string

	// Resume is the path of a checkpoint to go on from, if there is such a file.
	Resume string

	// Open is called once, when the stream's header is known.
	Open func(wire.Header) (sink.Sink, error)
}

// Run is one pass over some inputs.
type Run struct {
	Options
	Progress *Progress

	merge   *order.Merge
	feeds   []*feed
	results chan result
	aside   *aside
	pace    pace
	timer   *time.Timer

	header     wire.Header
	fieldless  bool // some input does not know its fields
	incomplete bool // some input ended, and did not say that nothing is missing
	stopped    bool // some input was stopped
	out        sink.Sink
	unopened   error // why there is none, if it was tried

	last     event.Point // of the last event or mark written
	marked   uint64      // the Seq of the last mark
	markedAt time.Time
	promised bool // an input has made a promise since then

	latest   int64     // the latest time of any input
	latestAt time.Time // when it was first seen
}

// New prepares a run. It reads the checkpoint, and opens the files for what is set aside.
func New(origins []Origin, o Options) (*Run, error) {
	r := &Run{
		Options: o, Progress: new(Progress), merge: order.NewMerge(o.Disorder), results: make(chan result),
		pace: pace{speed: o.Speed}, last: event.Point{Time: order.Never}, latest: order.Never, fieldless: o.Joiners != nil,
	}
	r.merge.Open = o.Joiners != nil
	r.aside = &aside{Policy: o.Policy, progress: r.Progress}
	for _, origin := range origins {
		r.add(origin)
	}
	r.header = wire.Header{Zone: o.Zone, Speed: o.Speed, Input: r.identity()}
	r.header.Finite = o.Speed == 0 && o.Joiners == nil && !slices.ContainsFunc(origins, func(origin Origin) bool { return origin.Next != AtHand })
	if o.Resume != "" {
		from, err := checkpoint.Load(o.Resume, os.ReadFile)
		if err == nil {
			err = r.resume(from)
		}
		if err != nil {
			return nil, err
		}
	}
	return r, r.aside.open(o.Zone, o.Resume != "")
}

// Do runs until the inputs end, or stops the stream when ctx does. After a
// failure the good events are out, and the stream has no last frame.
func (r *Run) Do(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		for _, f := range r.feeds {
			f.close()
		}
		if r.out != nil {
			r.out.Abort()
		}
		if closing := r.aside.close(); err == nil {
			err = closing
		}
	}()
	for ctx.Err() == nil && !r.stopped {
		busy, err := r.read(ctx)
		if err != nil && ctx.Err() == nil {
			return r.fail(err)
		}
		if err := r.emit(r.pace.until(r.merge)); err != nil {
			return err
		}
		if r.merge.Done() && !r.stopped && ctx.Err() == nil {
			return r.end()
		}
		if busy || slices.ContainsFunc(r.feeds, (*feed).wantsRead) {
			continue
		}
		if err := r.wait(ctx); err != nil && ctx.Err() == nil {
			return r.fail(err)
		}
	}
	return r.stop()
}

// emit writes the events that are at hand and due.
func (r *Run) emit(until int64) error {
	if first, ok := r.merge.Upcoming(); ok && r.last.Time == order.Never {
		// A mark before the first event says where this run began.
		if err := cmp.Or(r.open(), r.mark(first)); err != nil {
			return err
		}
	}
	for {
		events, err := r.merge.Next(until)
		if len(events) == 0 {
			if err == nil && r.promised {
				err = cmp.Or(r.open(), r.mark(until))
			}
			return err
		}
		r.last = events[len(events)-1].Point()
		r.Progress.Events.Add(uint64(len(events)))
		if err := r.out.Write(event.Batch{Events: events}); err != nil {
			return err
		}
		if r.last.Seq-r.marked >= markEvents {
			if err := r.mark(r.last.Time); err != nil {
				return err
			}
		}
	}
}

func (r *Run) open() error {
	if r.out == nil && r.unopened == nil {
		r.header.Fields = r.fields()
		r.out, r.unopened = r.Open(r.header)
	}
	return r.unopened
}

// described reports whether there is no more to learn for the stream's header.
func (r *Run) described() bool {
	return r.fieldless || !slices.ContainsFunc(r.feeds, func(f *feed) bool { return !f.described })
}

// mark writes how far the stream has come, at most to until, if that tells its reader anything.
func (r *Run) mark(until int64) (err error) {
	if r.promised = false; r.out == nil || r.merge.Latest() == order.Never {
		return nil
	}
	mark := r.merge.Promise(until)
	resumable := r.header.Input != "" && !r.aside.failed
	if mark.Time == r.last.Time && (!resumable || mark.Seq == r.marked) {
		r.marked = mark.Seq
		return nil
	}
	if resumable {
		if mark.Position, err = r.position(); err != nil {
			return err
		}
	}
	r.last, r.marked = mark.Point(), mark.Seq
	return r.out.Write(event.Batch{Mark: &mark})
}

// flush sends all that is written, before a wait.
func (r *Run) flush(now time.Time, until int64) error {
	if r.out == nil && !r.described() {
		return nil
	}
	if err := cmp.Or(r.open(), r.aside.flush()); err != nil {
		return err
	}
	// A paced run waits between any two events.
	if _, paced := r.merge.Upcoming(); !paced || now.Sub(r.markedAt) >= markPeriod {
		r.markedAt = now
		if err := r.mark(until); err != nil {
			return err
		}
	}
	return r.out.Flush()
}

func (r *Run) end() error {
	if err := r.aside.allUnreadable(r.merge.State().Seq); err != nil {
		return err
	}
	if err := cmp.Or(r.open(), r.aside.flush()); err != nil {
		return err
	}
	r.Progress.setShare(1)
	return r.out.End(r.Complete || !r.incomplete && len(r.feeds) > 0)
}

// stop ends the stream before its input. Events that are held back go out
// first, unless a resumed run can read them again and put them in their places.
func (r *Run) stop() error {
	until := r.pace.until(r.merge)
	if r.Resume == "" && (r.header.Input == "" || r.stopped) {
		for _, f := range r.feeds {
			if err := f.queue.End(); err != nil {
				return r.fail(err)
			}
		}
		if r.merge.Open = false; r.header.Input == "" {
			until = order.Forever
		}
	}
	if err := cmp.Or(r.emit(until), r.open(), r.mark(r.last.Time)); err != nil {
		return err
	}
	if held, _ := r.held(); held > 0 && r.Policy.Live {
		r.Policy.Warn("stopped with %d events held back for their order; --resume reads them again", held)
	}
	return r.out.Stop()
}

// fail writes the events that are known to come before the failure.
func (r *Run) fail(cause error) error {
	r.aside.failed = true
	for _, f := range r.feeds {
		// The first failure is the one to report.
		_ = f.queue.Settle(time.Now().UnixNano())
	}
	_ = r.emit(r.pace.until(r.merge))
	return cause
}

func (r *Run) held() (events int, bytes int64) {
	for _, f := range r.feeds {
		n, size := f.queue.Held()
		events, bytes = events+n, bytes+size
	}
	return events, bytes
}

func (r *Run) checkMemory() error {
	events, bytes := r.held()
	r.Progress.Held.Store(int64(events))
	if r.Memory > 0 && bytes > r.Memory {
		return fmt.Errorf("--disorder %s holds back %d events, which take more than --memory (%d MiB); give less disorder or more memory, or --sort for a file", r.Disorder, events, r.Memory>>20)
	}
	return nil
}
