package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"sync"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/operator"
	"github.com/cep/cep/lib/internal/engine/protocol"
	"github.com/cep/cep/lib/internal/engine/window"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/stream/frame"
	"github.com/cep/cep/lib/wire"
)

// alone is a running operator that has no splitter.
type alone struct {
	status *OperatorStatus
	failed chan error // of a flush while the input is silent

	mutex  sync.Mutex
	op     *operator.Alone
	seen   operator.Totals
	closed bool // no more input is taken
}

// OperateAlone matches rules in a whole event stream, and writes the results to out.
// After an interrupt it finishes what it has read, and closes no window.
func OperateAlone(interrupt context.Context, input *Events, rules *rule.Set, out io.Writer, o OperatorOptions) error {
	finder, err := input.newFinder(rules)
	if err != nil {
		return err
	}
	config, programs, err := configure(rules, input.Header(), o)
	if err != nil {
		return err
	}
	defer programs.Close()
	reply := &reply{out: out}
	config.Send = reply.send
	if err := reply.send(resultsHead(protocol.Job{ID: rand.Text(), Lanes: 1, Rules: rules.Sources, Stream: input.Header()}, o.Emulate, false)); err != nil {
		return err
	}
	o.Status.Runs.Add(1)
	defer o.Status.Runs.Add(-1)
	a, missing := &alone{status: o.Status, failed: make(chan error, 1), op: operator.NewAlone(config, finder)}, missing{finder: finder, warn: o.Warn}
	if !input.Header().Finite {
		done := make(chan struct{})
		defer close(done)
		go missing.reportEarly(&a.mutex, done)
	}

	inputErr := a.await(interrupt, input, reply, o.Warn)
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.closed = true; inputErr == io.EOF {
		err = a.op.Finish(input.Complete())
	}
	// What was decided before bad input is output all the same, as on any other run over it.
	err = cmp.Or(err, a.op.Flush())
	last := lastFrame(inputErr)
	if last == "" {
		return inputErr
	} else if err = cmp.Or(err, programs.Close()); err != nil {
		return err
	}
	o.Status.update(&a.seen, a.op.Totals())
	missing.report()
	return reply.sendLast(frame.Append(nil, last, a.op.Ending()))
}

// await works through the input, and returns what ended it.
func (a *alone) await(interrupt context.Context, input *Events, reply *reply, warn func(string, ...any)) error {
	over, release := graceOver(interrupt, splitGrace)
	defer release()
	ended := make(chan error, 1)
	go func() { ended <- input.each(a.take, a.flush) }()
	select {
	case err := <-ended:
		return err
	case err := <-a.failed:
		return err
	case <-over:
		warn(inputLeft)
		// The batch at hand may take longer than the merger would wait.
		return cmp.Or(reply.send(frame.Append(nil, protocol.StoppingFrame, struct{}{})), wire.ErrStopped)
	}
}

func (a *alone) take(c *window.Classified, mark *event.Mark) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.closed {
		return wire.ErrStopped
	}
	defer func() { a.status.update(&a.seen, a.op.Totals()) }()
	return a.op.Handle(c, mark)
}

func (a *alone) flush() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.closed {
		return
	}
	if err := a.op.Flush(); err != nil {
		a.closed = true
		a.failed <- err
	}
}
