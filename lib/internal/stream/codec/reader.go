package codec

import (
	"cmp"
	"fmt"
	"io"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/pack"
	"github.com/cep/cep/lib/internal/stream/frame"
)

// Reader takes pieces off an event stream. Reading has three steps: Reader.Next is cheap and
// serial, Piece.Decode may run for many pieces at once, and Order.Admit takes them in turn again.
type Reader struct {
	frames   *frame.Reader
	head     head
	complete bool
	link     bool // its sender may wait for it to be closed
	err      error

	shapes     []*event.Shape // only appended to, since pieces share it
	shapeBytes int
	rows       rows // the rest of the open frame
}

// NewReader reads the start of a stream, which may be a gzip, zstd or s2 file.
func NewReader(in io.Reader) (*Reader, error) {
	frames, err := frame.NewReader(in)
	if err != nil {
		return nil, err
	}
	r, err := Open(frames)
	if err == nil {
		_, r.link = in.(interface{ CloseWrite() error })
	}
	return r, err
}

// Open reads the event stream of a file or pipe whose first frame has been read.
func Open(frames *frame.Reader) (*Reader, error) {
	if err := frames.Expect(frame.Events); err != nil {
		return nil, err
	}
	r := &Reader{frames: frames}
	if err := frames.Head.Decode(&r.head); err != nil {
		return nil, err
	}
	return r, nil
}

// Header returns what the stream says of itself.
func (r *Reader) Header() Header { return r.head.Header }

// Rules returns the rules for which the stream was narrowed, or nil if it is whole.
func (r *Reader) Rules() []Rules { return r.head.Rules }

// Complete reports, after io.EOF, whether the source called its input complete.
func (r *Reader) Complete() bool { return r.complete }

// Ready reports whether more input is at hand. If not, Next may wait, so flush first.
func (r *Reader) Ready() bool { return r.rows.count > 0 || r.err != nil || r.frames.Ready() }

// Next reads at most one frame into p, whose memory it reuses. The piece has
// events, a mark, or neither. At the end Next returns io.EOF, or ErrStopped.
func (r *Reader) Next(p *Piece) error {
	*p = Piece{builder: p.builder, scratch: p.scratch}
	if r.err == nil && r.rows.count == 0 {
		r.err = r.readFrame(p)
	}
	if r.err == nil && r.rows.count > 0 {
		p.rows = r.rows.cut()
	}
	p.shapes, p.offset = r.shapes, r.frames.Offset()
	return r.err
}

func (r *Reader) readFrame(p *Piece) error {
	f, err := r.frames.Next()
	if err != nil {
		return err
	}
	switch f.Name {
	case eventsFrame:
		c := pack.Cursor{Rest: f.Body}
		count := c.Array()
		if r.rows = (rows{count: count, data: c.Rest}); count == 0 {
			err = c.Finish()
		}
	case columnsFrame:
		p.columns = f.Body
	case shapeFrame:
		err = r.readShape(f)
	case markFrame:
		p.Mark = new(event.Mark)
		err = f.Decode(p.Mark)
	case frame.End:
		var e end
		if err = f.Decode(&e); err == nil {
			r.complete = e.Complete
			return r.end(io.EOF)
		}
	case frame.Stopped:
		return r.end(ErrStopped)
	default:
		err = f.Unknown()
	}
	return r.frames.At(err)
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
