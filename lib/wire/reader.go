package wire

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/frame"
	"github.com/cep/cep/lib/internal/pack"
)

// batchValues bounds a decoded batch: it stays in the processor's cache, and
// a frame of tiny rows cannot swell to many times its size.
const batchValues = 4096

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
	last     event.Point // the last event or mark

	events []event.Event
	values []event.Value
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
	return &Reader{frames: frames, link: link, header: h.Header, last: event.Point{Time: math.MinInt64}}, nil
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

func (r *Reader) readRows() (err error) {
	r.events, r.values = r.events[:0], r.values[:0]
	for c := &r.rows; r.count > 0 && len(r.values)+len(r.events) < batchValues; r.count-- {
		width, id := c.Array()-3, uint64(c.Int())
		at := event.Point{Seq: r.previous.Seq + uint64(c.Int()), Time: r.previous.Time + c.Int()}
		switch {
		case c.Err != nil:
			return fmt.Errorf("the event after %d is not [shape, seq, time, values…]: %w", r.last.Seq, c.Err)
		case id >= uint64(len(r.shapes)):
			return fmt.Errorf("event %d has shape %d, which no shape frame gave", at.Seq, id)
		case width != len(r.shapes[id].Names):
			return fmt.Errorf("event %d has %d values, and its shape %d names", at.Seq, width, len(r.shapes[id].Names))
		case at.Seq <= r.last.Seq || at.Seq > math.MaxInt64 || at.Time < r.last.Time:
			return disorder(at, r.last)
		}
		start := len(r.values)
		r.values = slices.Grow(r.values, width)[:start+width]
		values := r.values[start : start+width : start+width]
		if c.Rest, err = event.Decode(values, c.Rest); err != nil {
			return fmt.Errorf("event %d: %w", at.Seq, err)
		}
		r.events = append(r.events, event.Event{Seq: at.Seq, Time: at.Time, Shape: r.shapes[id], Values: values})
		r.previous, r.last = at, at
	}
	if r.count == 0 {
		return r.rows.Finish()
	}
	return nil
}
