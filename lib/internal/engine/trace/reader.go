package trace

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/protocol"
	"github.com/cep/cep/lib/internal/pack"
	"github.com/cep/cep/lib/internal/policy/cost"
	"github.com/cep/cep/lib/internal/policy/schedule"
	"github.com/cep/cep/lib/internal/stream/frame"
)

// Trace is a whole trace, in memory.
type Trace struct {
	Header
	Totals
	Arrivals   []Arrival
	Placements []Placement
	Closings   []Closing
	Copies     []Copy // in order on each instance

	// Partial says why this is only the start of the run, if it is.
	Partial error
}

// ErrLong is the Partial of a trace that has more rows than its reader takes.
var ErrLong = errors.New("the trace is longer than --memory allows")

// RowBytes is about what a row takes in memory.
const RowBytes = 96

// Read reads a trace as far as it goes, or until it has maxRows rows.
func Read(r *frame.Reader, maxRows int) (*Trace, error) {
	if err := r.Expect(frame.Trace); err != nil {
		return nil, err
	}
	t := new(Trace)
	if err := r.Head.Decode(&t.Header); err != nil {
		return nil, err
	}
	if t.Instances < 1 || t.Instances > protocol.MaxLanes || !(t.Speed >= 0) || math.IsInf(t.Speed, 0) || t.Bound < 0 {
		return nil, errors.New("bad first frame: its instances, speed or bound are out of range")
	}
	for t.Partial == nil {
		f, err := r.Next()
		if err == io.EOF {
			break
		}
		switch {
		case errors.Is(err, frame.ErrCutOff):
			t.Partial = err
		case err != nil:
			return nil, err
		case len(t.Arrivals)+len(t.Placements)+len(t.Closings)+len(t.Copies) >= maxRows && f.Name == arrivalsFrame:
			t.Partial = ErrLong
		default:
			if err := t.add(f); err != nil {
				return nil, r.At(err)
			}
		}
	}
	switch {
	case len(t.Arrivals) > 0:
		return t, nil
	case t.Partial != nil:
		return nil, fmt.Errorf("the trace holds no event: %w", t.Partial)
	}
	return nil, errors.New("the trace holds no event; no window opened in its run")
}

func (t *Trace) add(f frame.Frame) error {
	var width int
	var add func(c *row)
	switch f.Name {
	case arrivalsFrame:
		width, add = 7, t.addArrival
	case placementsFrame:
		width, add = 4, t.addPlacement
	case closingsFrame:
		width, add = 5, t.addClosing
	case copiesFrame:
		width, add = 11, t.addCopy
	case grownFrame:
		var g grown
		if err := f.Decode(&g); err != nil {
			return err
		} else if g.Instances < t.Instances || g.Instances > protocol.MaxLanes {
			return fmt.Errorf("bad %q frame: %d instances are out of range", f.Name, g.Instances)
		}
		t.Instances = g.Instances
		return nil
	case frame.End, frame.Stopped:
		err := f.Decode(&t.Totals)
		if !(t.BytesPerCopy >= 0 && t.BytesPerCopy <= frame.MaxSize) {
			t.BytesPerCopy = 0
		}
		return err
	default:
		return f.Unknown()
	}
	c := &row{pack.Cursor{Rest: f.Body}}
	for n := c.Array(); n > 0 && c.Err == nil; n-- {
		if c.Array() != width {
			c.Fail(fmt.Errorf("a row does not have %d numbers", width))
		}
		add(c)
	}
	if err := c.Finish(); err != nil {
		return fmt.Errorf("bad %q frame: %w", f.Name, err)
	}
	return nil
}

// row reads the integers of a row, and checks their range.
type row struct{ pack.Cursor }

func (c *row) below(limit int64, what string) int64 {
	n := c.Int()
	if n < 0 || n >= limit {
		c.Fail(fmt.Errorf("%s %d is out of range", what, n))
		return 0
	}
	return n
}

// LongestRun bounds the times in a trace, which keeps sums of durations from overflowing.
const LongestRun = 20 * 365 * 24 * time.Hour

func (c *row) index(n int, what string) int { return int(c.below(int64(n), what)) }
func (c *row) count() uint64                { return uint64(c.below(math.MaxInt64, "count")) }
func (c *row) flag() bool                   { return c.below(2, "flag") == 1 }
func (c *row) duration() time.Duration      { return time.Duration(c.below(int64(LongestRun), "duration")) }

// due may lie a little before the clock's start.
func (c *row) due() time.Duration {
	return min(max(time.Duration(c.Int()), -LongestRun), LongestRun)
}

func (t *Trace) costType(c *row) cost.Type {
	return cost.Type{Rule: c.index(len(t.Rules), "rule"), Steps: uint64(c.Int())}
}

func (t *Trace) addArrival(c *row) {
	a := Arrival{
		At: event.Point{Time: c.Int(), Seq: c.count()}, Due: c.due(), Type: t.costType(c),
		Partition: uint32(c.below(math.MaxUint32, "partition")), Opens: c.flag(),
	}
	inOrder := a.At.Seq > 0
	if n := len(t.Arrivals); n > 0 {
		last := &t.Arrivals[n-1]
		inOrder = a.At.Seq > last.At.Seq && a.At.Time >= last.At.Time || a.At == last.At && a.Rule > last.Rule
		a.Due = max(a.Due, last.Due)
	}
	if !inOrder {
		c.Fail(fmt.Errorf("event %d is out of order", a.At.Seq))
	}
	t.Arrivals = append(t.Arrivals, a)
}

func (t *Trace) addPlacement(c *row) {
	t.Placements = append(t.Placements, Placement{
		Rule: c.index(len(t.Rules), "rule"), Opener: c.count(), Instance: c.index(t.Instances, "instance"), Due: c.due(),
	})
}

func (t *Trace) addClosing(c *row) {
	t.Closings = append(t.Closings, Closing{
		Rule: c.index(len(t.Rules), "rule"), Opener: c.count(),
		Why: schedule.Closing(c.index(int(schedule.ByEnd)+1, "closing")), After: c.count(), Due: c.due(),
	})
}

func (t *Trace) addCopy(c *row) {
	t.Copies = append(t.Copies, Copy{
		Instance: c.index(t.Instances, "instance"), Seq: c.count(), Due: c.due(), Type: t.costType(c),
		Windows: c.index(math.MaxInt32, "number of windows"), Positions: c.count(),
		Replay: c.flag(), Repeat: c.flag(), Cost: c.duration(), Latency: c.duration(),
	})
}
