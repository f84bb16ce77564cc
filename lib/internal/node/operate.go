package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cep/cep/lib/internal/emulate"
	"github.com/cep/cep/lib/internal/frame"
	"github.com/cep/cep/lib/internal/function"
	"github.com/cep/cep/lib/internal/operator"
	"github.com/cep/cep/lib/internal/protocol"
	"github.com/cep/cep/lib/internal/render"
	"github.com/cep/cep/lib/internal/rule"
)

// OperatorOptions are an operator's own settings. The rest comes with its lane.
type OperatorOptions struct {
	Functions     []string // NAME=COMMAND
	FunctionLimit time.Duration
	Emulate       string
	Memory        int64
	Status        *OperatorStatus
	Warn          func(format string, a ...any)
}

// OperatorStatus counts what an operator process does, over all its runs.
type OperatorStatus struct {
	Runs, Rows, Busy, Memory atomic.Int64
}

// Reported wraps an error that the splitter has been told of, and will print.
type Reported struct{ error }

// Operate works through one lane, and writes its results to what output returns for it.
func Operate(interrupt context.Context, in io.Reader, name string, output func(twoWay bool) (io.Writer, error), o OperatorOptions) error {
	over, release := graceOver(interrupt, operatorGrace)
	defer release()
	var header protocol.LaneHeader
	frames, err := unless(over, func() (*frame.Reader, error) { return openStream(in, frame.Lane, &header) })
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	out, err := output(header.Heartbeat > 0)
	if err != nil {
		return err
	}
	o.Status.Runs.Add(1)
	defer o.Status.Runs.Add(-1)
	reply := &reply{out: out, compress: header.Compress}
	defer reply.close()
	if err := reply.send(frame.Append(nil, frame.Head, protocol.ResultsHeader{
		Preamble: frame.NewPreamble(frame.Results), Run: header.Run, Emulated: o.Emulate,
	})); err != nil {
		return err
	}
	if header.Heartbeat > 0 {
		reply.beat(max(header.Heartbeat, time.Millisecond))
	}

	_, err = unless(over, func() (any, error) { return nil, operate(frames, name, &header, reply, o) })
	if err == errInterrupted {
		if header.Heartbeat == 0 { // or else the splitter says so, and fails over
			o.Warn("interrupted; the rest of the lane is not matched")
		}
		return reply.sendLast(frame.Append(nil, frame.Stopped, protocol.Ending{}))
	}
	if header.Heartbeat > 0 && errors.As(err, new(failure)) {
		if reply.send(frame.Append(nil, protocol.FailedFrame, protocol.Failure{Message: err.Error()})) == nil {
			return Reported{err}
		}
	}
	return err
}

// failure is an error of the work itself, which any other instance would meet too.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

func openStream(in io.Reader, kind frame.Kind, header any) (*frame.Reader, error) {
	frames, err := frame.NewReader(in)
	if err != nil {
		return nil, err
	}
	if err := frames.Expect(kind); err != nil {
		return nil, err
	}
	return frames, frames.Head.Decode(header)
}

func operate(frames *frame.Reader, name string, header *protocol.LaneHeader, reply *reply, o OperatorOptions) error {
	config, programs, err := configure(header, o)
	if err != nil {
		return failure{err}
	}
	defer programs.Close()
	config.Send = reply.send
	op := operator.New(config)
	var seen operator.Totals
	defer func() { o.Status.Memory.Add(-seen.Memory) }()
	for {
		f, err := frames.Next()
		if err != nil {
			op.Flush() // what came before is good; the error to report is the lane's
			return fmt.Errorf("%s: %w", name, err)
		}
		if !f.Last() {
			err = op.Handle(f)
		}
		if err == nil && (f.Last() || op.Overdue() || !frames.Ready()) {
			err = op.Flush()
		}
		if err == nil && f.Last() {
			if err = programs.Close(); err == nil {
				return reply.sendLast(f.AppendTo(nil))
			}
		}
		if err != nil {
			return failure{err}
		}
		now := op.Totals()
		o.Status.Rows.Add(int64(now.Rows - seen.Rows))
		o.Status.Busy.Add(int64(now.Busy - seen.Busy))
		o.Status.Memory.Add(now.Memory - seen.Memory)
		seen = now
	}
}

func configure(header *protocol.LaneHeader, o OperatorOptions) (c operator.Config, programs *function.Programs, err error) {
	c = operator.Config{TwoWay: header.Heartbeat > 0, Memory: o.Memory, Stopwatch: stopwatch()}
	if c.Rules, err = rule.Compile(header.Rules); err != nil {
		return c, nil, err
	}
	if c.Zone, err = render.Zone(header.Stream.Zone); err != nil {
		return c, nil, err
	}
	if o.Emulate != "" {
		cost, err := emulate.New(o.Emulate)
		if err != nil {
			return c, nil, err
		}
		c.Emulate = waitOut(cost, cmp.Or(header.Stream.Speed, 1))
	}
	if programs, err = function.Start(o.Functions, o.FunctionLimit); err != nil {
		return c, nil, err
	}
	if err := c.Rules.Require(programs.Has); err != nil {
		programs.Close()
		return c, nil, err
	}
	c.Call = programs.Call
	return c, programs, nil
}

// waitOut sleeps for emulated costs. A sleep overshoots by up to a
// millisecond, so small costs are saved up, and the overshoot is credited.
func waitOut(cost emulate.Cost, speed float64) func(uint64, bool, iter.Seq[uint64]) time.Duration {
	var owed time.Duration
	return func(seq uint64, firstStep bool, openers iter.Seq[uint64]) time.Duration {
		d := time.Duration(float64(cost(seq, firstStep, openers)) / speed)
		if owed += d; owed > 100*time.Microsecond {
			began := time.Now()
			time.Sleep(owed)
			owed = max(owed-time.Since(began), -2*time.Millisecond)
		}
		return d
	}
}

// reply is an operator's output, which heartbeats share with results.
type reply struct {
	mutex    sync.Mutex
	out      io.Writer
	compress frame.Compression
	closed   atomic.Bool
}

func (r *reply) send(frames []byte) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.write(frames)
}

// sendLast lets nothing follow, from a heartbeat or from work that still goes on.
func (r *reply) sendLast(frames []byte) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	defer r.close()
	return r.write(frames)
}

func (r *reply) write(frames []byte) error {
	if r.closed.Load() {
		return io.ErrClosedPipe
	}
	_, err := r.out.Write(r.compress.Wrap(frames))
	return err
}

// beat shows that the operator lives, however long one event takes it.
func (r *reply) beat(every time.Duration) {
	time.AfterFunc(every, func() {
		if r.send(frame.Append(nil, protocol.HeartbeatFrame, struct{}{})) == nil {
			r.beat(every)
		}
	})
}

func (r *reply) close() { r.closed.Store(true) }
