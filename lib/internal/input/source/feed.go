package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/input/order"
	"github.com/cep/cep/lib/wire"
)

// feed is an input within a run. It is read only when its queue needs more, so
// that a slow reader of the output slows every input.
type feed struct {
	Origin
	queue  *order.Queue
	input  Input // nil until it is open
	joined bool  // it came while the run went on

	from     json.RawMessage // where it is to be opened
	rejected uint64          // the Seq of its last unreadable record
	place    func(uint64) string

	pending     bool      // another goroutine is reading it
	silentSince time.Time // zero if it is not silent
	ended       bool
	described   bool
	fields      []string
	share       float64
}

type result struct {
	feed  *feed
	input Input
	chunk Chunk
	err   error
}

func (r *Run) add(origin Origin) *feed {
	f := &feed{Origin: origin}
	f.place = func(seq uint64) string { return placeOfEvent(origin.Name, seq) }
	f.queue = r.merge.Add(func(m order.Misfit) error { return r.aside.misfit(m, f.place(m.Event.Seq)) })
	if r.Idle > 0 {
		f.Patience = r.Idle
	}
	f.queue.Quiet = r.Arrival // what has not arrived is later
	r.feeds = append(r.feeds, f)
	return f
}

func (f *feed) wantsRead() bool { return !f.pending && f.queue.Hungry() }

// read may run beside the run's own goroutine, so it changes nothing in f.
func (f *feed) read(ctx context.Context, input Input) result {
	if input == nil {
		var err error
		if input, err = f.Open(ctx, f.from); err != nil {
			return result{feed: f, err: err}
		}
	}
	chunk, err := input.Read()
	return result{f, input, chunk, err}
}

func (f *feed) close() {
	if f.input != nil && !f.pending {
		f.input.Close()
		f.input = nil
	}
}

// read takes what has come, reads the inputs that need not be waited for, and
// asks the others. It reports whether anything was read.
func (r *Run) read(ctx context.Context) (busy bool, err error) {
	if r.Joiners != nil {
		r.feeds = slices.DeleteFunc(r.feeds, func(f *feed) bool { return r.merge.Remove(f.queue) })
	}
	for _, f := range r.feeds {
		switch {
		case !f.wantsRead():
		case f.Next == AtHand:
			if busy, err = true, r.receive(f.read(ctx, f.input)); err != nil {
				return busy, err
			}
		default:
			r.ask(ctx, f)
		}
	}
	for {
		select {
		case got := <-r.results:
			if busy, err = true, r.receive(got); err != nil {
				return busy, err
			}
		case origin := <-r.Joiners:
			r.add(origin).joined = true
		default:
			return busy, r.checkMemory()
		}
	}
}

func (r *Run) ask(ctx context.Context, f *feed) {
	if f.pending = true; f.Next == Unknown && f.silentSince.IsZero() {
		f.silentSince = time.Now()
	}
	go func(input Input) {
		got := f.read(ctx, input)
		select {
		case r.results <- got:
		case <-ctx.Done():
			if got.input != nil {
				got.input.Close()
			}
		}
	}(f.input)
}

func (r *Run) receive(got result) error {
	f, chunk := got.feed, &got.chunk
	f.pending, f.input, f.Next = false, got.input, chunk.Next
	r.learn(f, chunk)
	if err := r.push(f, chunk, got.err); err != nil {
		return err
	}
	if u := chunk.Unreadable; u != nil && (u.Seq > f.rejected || f.Identity == "") {
		if err := r.aside.unreadable(u); err != nil {
			return err
		}
		f.rejected = u.Seq
	}
	switch {
	case got.err == io.EOF:
		f.close()
		f.ended, f.described, r.incomplete = true, true, r.incomplete || !chunk.Complete
		return f.queue.End()
	case errors.Is(got.err, wire.ErrStopped):
		r.stopped = true
		return nil
	}
	return got.err
}

func (r *Run) push(f *feed, chunk *Chunk, failure error) error {
	if len(chunk.Events) == 0 && chunk.Position == nil && failure != nil {
		return nil // a bare end leaves the position as it was
	}
	if f.joined {
		r.merge.Distrust(f.queue, time.Now().UnixNano())
	}
	if r.Arrival && len(chunk.Events) > 0 {
		if err := f.queue.Promise(r.stampArrivals(chunk.Events)); err != nil {
			return err
		}
	}
	if err := f.queue.Push(chunk.Events, chunk.Position); err != nil || chunk.Promise == nil || r.Arrival {
		return err
	}
	r.promised = true
	return f.queue.Promise(*chunk.Promise)
}

// stampArrivals gives events the time of their arrival, and returns the first one's.
func (r *Run) stampArrivals(events []event.Event) int64 {
	now, step := max(time.Now().UnixNano(), r.merge.Latest(), r.last.Time), int64(0)
	if r.Counted {
		now, step = max(r.merge.Latest(), 0), int64(time.Second)
	}
	for i := range events {
		events[i].Time = now + int64(i+1)*step
	}
	return events[0].Time
}

// learn notes what a chunk says of its input.
func (r *Run) learn(f *feed, chunk *Chunk) {
	if len(chunk.Events) > 0 || chunk.Promise != nil || chunk.Next == Coming {
		f.silentSince, f.queue.Quiet = time.Time{}, r.Arrival
	}
	f.queue.Quiet = f.queue.Quiet || chunk.Quiet && r.Idle == 0
	if chunk.Place != nil {
		f.place = chunk.Place
	}
	if chunk.Share > f.share {
		r.Progress.setShare(r.Progress.Share() + (chunk.Share-f.share)/float64(len(r.feeds)))
		f.share = chunk.Share
	}
	if f.described || chunk.Header == nil && len(chunk.Events) == 0 {
		return
	}
	f.described = true
	if chunk.Header == nil || chunk.Header.Fields == nil {
		r.fieldless = true
	}
	if chunk.Header != nil && r.out == nil {
		f.fields = chunk.Header.Fields
		r.header.Zone = cmp.Or(r.header.Zone, chunk.Header.Zone)
	}
}

// fields returns those of all inputs, or nil unless each has told its own.
func (r *Run) fields() (names []string) {
	if r.fieldless || !r.described() {
		return nil
	}
	seen := map[string]bool{}
	for _, f := range r.feeds {
		for _, name := range f.fields {
			if !seen[name] {
				seen[name], names = true, append(names, name)
			}
		}
	}
	return names
}
