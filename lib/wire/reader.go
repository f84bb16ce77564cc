package wire

import (
	"cmp"
	"fmt"
	"io"
	"math"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/pack"
	"github.com/cep/cep/lib/internal/stream/frame"
)

// A decoded batch is bounded: it stays in the processor's nearest cache, and a
// frame of tiny rows cannot swell to many times its size.
const (
	batchEvents = 128
	batchValues = 640
)

// Reader reads an event stream.
type Reader struct {
	frames   *frame.Reader
	header   Header
	complete bool
	link     bool // its sender may wait for it to be closed
	err      error

	shapes     []*event.Shape
	shapeBytes int

	rows     pack.Cursor // the rest of the open frame
	count    int
	previous event.Point // the row before, in the open frame
	shapeID  uint64      // of that row
	last     event.Point // the last event or mark

	events []event.Event
	values []event.Value
	used   int // of those
}

// NewReader reads the start of a stream, which may be a gzip, zstd or s2 file.
func NewReader(r io.Reader) (*Reader, error) {
	frames, err := frame.NewReader(r)
	if err != nil {
		return nil, err
	}
	if err := frames.Expect(frame.Events); err != nil {
		return nil, err
	}
	var h head
	if err := frames.Head.Decode(&h); err != nil {
		return nil, err
	}
	_, link := r.(interface{ CloseWrite() error })
	return &Reader{
		frames: frames, link: link, header: h.Header, last: event.Point{Time: math.MinInt64},
		events: make([]event.Event, batchEvents), values: make([]event.Value, batchValues),
	}, nil
}

// Header returns what the stream says of itself.
func (r *Reader) Header() Header { return r.header }

// Complete reports, after io.EOF, whether the source called its input complete.
func (r *Reader) Complete() bool { return r.complete }

// Ready reports whether more input is at hand. If not, Read may wait, so flush first.
func (r *Reader) Ready() bool { return r.count > 0 || r.err != nil || r.frames.Ready() }

// Read returns the next batch, which may be empty. The next call reuses its
// slices, but single values and shapes stay good. At the end Read returns
// io.EOF, or ErrStopped.
func (r *Reader) Read() (event.Batch, error) {
	var batch event.Batch
	if r.err == nil && r.count == 0 {
		batch.Mark, r.err = r.readFrame()
	}
	if r.err == nil && r.count > 0 {
		r.err = r.frames.At(r.readRows())
		batch.Events = r.events
	}
	if r.err != nil {
		return event.Batch{}, r.err
	}
	return batch, nil
}

func (r *Reader) readFrame() (*event.Mark, error) {
	f, err := r.frames.Next()
	if err != nil {
		return nil, err
	}
	switch f.Name {
	case eventsFrame:
		r.rows, r.previous = pack.Cursor{Rest: f.Body}, event.Point{}
		if r.count = r.rows.Array(); r.count == 0 {
			err = r.rows.Finish()
		}
	case shapeFrame:
		err = r.readShape(f)
	case markFrame:
		mark := new(event.Mark)
		err = f.Decode(mark)
		mark.Time, mark.Seq = max(mark.Time, r.last.Time), max(mark.Seq, r.last.Seq)
		r.last = mark.Point()
		return mark, r.frames.At(err)
	case frame.End:
		var e end
		if err = f.Decode(&e); err == nil {
			r.complete = e.Complete
			return nil, r.end(io.EOF)
		}
	case frame.Stopped:
		return nil, r.end(ErrStopped)
	default:
		err = f.Unknown()
	}
	return nil, r.frames.At(err)
}

// end makes sure that no second stream follows, as after `cat a b`, to be lost in silence.
func (r *Reader) end(how error) error {
	if r.link {
		return how
	}
	return cmp.Or(r.frames.Trailing(), how)
}

func (r *Reader) readShape(f frame.Frame) error {
	var s shape
	if err := f.Decode(&s); err != nil {
		return err
	}
	if s.ID == 0 {
		r.shapes, r.shapeBytes = nil, 0
	}
	r.shapeBytes += s.size()
	switch {
	case s.ID != len(r.shapes):
		return fmt.Errorf("shape %d is out of turn; the next is %d, or 0 to start again", s.ID, len(r.shapes))
	case s.ID == maxShapes || r.shapeBytes > maxShapeBytes:
		return fmt.Errorf("more than %d shapes, or %d MiB of names; start again from shape 0", maxShapes, maxShapeBytes>>20)
	}
	r.shapes = append(r.shapes, &event.Shape{Source: s.Source, Names: s.Names})
	return nil
}

func (r *Reader) readRows() error {
	r.events, r.used = r.events[:0], 0
	for r.count > 0 && len(r.events) < cap(r.events) {
		if read, err := r.readRow(); err != nil {
			return err
		} else if !read {
			return nil
		}
		r.readAlike()
	}
	if r.count == 0 {
		return r.rows.Finish()
	}
	return nil
}

// readRow adds an event to the batch, if it has room.
func (r *Reader) readRow() (read bool, err error) {
	var head [3]int64
	c := r.rows
	width := c.Row(head[:])
	id, at := uint64(head[0]), event.Point{Seq: r.previous.Seq + uint64(head[1]), Time: r.previous.Time + head[2]}
	switch {
	case c.Err != nil:
		return false, fmt.Errorf("the event after %d is not [shape, seq, time, values…]: %w", r.last.Seq, c.Err)
	case id >= uint64(len(r.shapes)):
		return false, fmt.Errorf("event %d has shape %d, which no shape frame gave", at.Seq, id)
	case width != len(r.shapes[id].Names):
		return false, fmt.Errorf("event %d has %d values, and its shape %d names", at.Seq, width, len(r.shapes[id].Names))
	case at.Seq <= r.last.Seq || at.Seq > math.MaxInt64 || at.Time < r.last.Time:
		return false, disorder(at, r.last)
	case r.used+width <= len(r.values):
	case len(r.events) > 0:
		return false, nil
	default:
		r.values = make([]event.Value, width)
	}
	values := r.values[r.used:][:width:width]
	if c.Rest, err = event.Decode(values, c.Rest); err != nil {
		return false, fmt.Errorf("event %d: %w", at.Seq, err)
	}
	r.events = append(r.events, event.Event{Seq: at.Seq, Time: at.Time, Shape: r.shapes[id], Values: values})
	r.rows, r.shapeID, r.count, r.used, r.previous, r.last = c, id, r.count-1, r.used+width, at, at
	return true, nil
}

// readAlike is the fast way through the rows that follow one: most have its shape
// and the next number. It leaves any other row, and any error, to readRow.
func (r *Reader) readAlike() {
	n, at, rest := len(r.events), r.last, r.rows.Rest
	shape := r.events[n-1].Shape
	width := len(shape.Names)
	start, short := alikeStart(width, r.shapeID)
	if !short || at.Seq > math.MaxInt64-batchEvents {
		return
	}
	events, free := r.events[:min(cap(r.events), n+r.count)], r.values[r.used:]
	for ; n < len(events) && width < len(free) && len(rest) > 3 && rest[0] == start[0] && rest[1] == start[1] && rest[2] == start[2]; n++ {
		values := free[:1+width] // the difference in time is read as one more value
		after, err := event.Decode(values, rest[3:])
		time := at.Time + values[0].Int()
		if err != nil || values[0].Kind() != event.KindInt || time < at.Time {
			break
		}
		at.Seq, at.Time, rest, free = at.Seq+1, time, after, free[1+width:]
		e := &events[n] // filled in place: copying a whole Event stalls the processor
		e.Seq, e.Time, e.Shape, e.Values = at.Seq, at.Time, shape, values[1:len(values):len(values)]
	}
	r.count, r.events, r.used = r.count-(n-len(r.events)), events[:n], len(r.values)-len(free)
	r.rows.Rest, r.previous, r.last = rest, at, at
}
