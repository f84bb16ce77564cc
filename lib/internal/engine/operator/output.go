package operator

import (
	"fmt"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/loan"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/engine/protocol"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/stream/frame"
)

// resultBytes is where results are sent, even in the middle of an event.
const resultBytes = 48 << 10

// maxResultBytes leaves room in a frame for what surrounds the results.
const maxResultBytes = frame.MaxSize - 1<<20

// output collects results until they are sent.
type output struct {
	// Nearly all results come in order. The few others go apart, so that only they need sorting.
	inOrder, late protocol.ResultWriter

	last, highest match.Key // the keys of the latest result, and of the latest one in inOrder
	frames        []byte
	lender        *loan.Lender
}

func (o *output) size() int { return o.inOrder.Size() + o.late.Size() }

// emit takes a result. Most have no ticket.
func (o *Operator) emit(at event.Point, rule int, opener uint64, ticket []byte, values []event.Value) {
	key := &o.last
	if at == key.At && opener == key.Opener && rule == key.Rule {
		key.Ordinal++
	} else {
		key.At, key.Rule, key.Opener, key.Ordinal = at, rule, opener, 0
	}
	if o.inOrder.Size() > 0 && key.Before(&o.highest) {
		o.late.Add(key, ticket, values)
	} else {
		o.highest.At, o.highest.Rule, o.highest.Opener = at, rule, opener
		o.inOrder.Add(key, ticket, values)
	}
	if o.size() >= resultBytes && o.env.Err == nil {
		o.env.Err, o.overdue = o.sendResults(rule), true
	}
	if o.env.Err != nil {
		panic(abandoned{})
	}
}

// sendResults sends the open frames, whose last result is of that rule.
func (o *Operator) sendResults(rule int) error {
	if size := o.size(); size > maxResultBytes {
		return fmt.Errorf("rule %s: a match has %d bytes, over the limit of %d MiB; give it MEASURES that hold less",
			o.rules[rule].plan.Name, size, maxResultBytes>>20)
	}
	o.cutResults()
	return o.send()
}

// writeLoan sends a long loan as it is made, so that its rows are not held twice.
func (o *Operator) writeLoan(frame []byte) {
	if o.frames = append(o.frames, frame...); len(o.frames) >= resultBytes && o.env.Err == nil {
		o.env.Err, o.overdue = o.send(), true
	}
}

func (o *output) cutResults() {
	o.lender.Flush()
	o.late.Sort()
	o.frames = o.late.Cut(o.inOrder.Cut(o.frames))
}

// send keeps the time that the reader takes out of the costs.
func (o *Operator) send() error {
	if len(o.frames) == 0 {
		return nil
	}
	began := o.config.Stopwatch()
	err := o.config.Send(o.frames)
	o.blocked += o.config.Stopwatch() - began
	o.frames = o.frames[:0]
	return err
}

// Flush sends the results so far, and the progress. Call it before waiting for more of the lane.
func (o *Operator) Flush() error {
	items := o.progress.Rows + o.progress.Notes
	if items == o.reported {
		return o.send()
	}
	o.start()
	o.advance()
	o.pause()
	if o.env.Err != nil {
		return o.env.Err
	}
	p := &o.progress
	p.Through = o.at
	p.Counts.Add(o.env.Counts.Map())
	if o.replay == nil { // the splitter heeds no word on a window before its replay is done
		for _, r := range o.rules {
			p.Ended = r.appendEnded(p.Ended, o.at.Time)
		}
	}
	if o.feedback != nil {
		o.feedback(p)
	}
	o.cutResults()
	o.frames = frame.Append(o.frames, protocol.ProgressFrame, p)
	o.progress = protocol.Progress{Rows: p.Rows, Notes: p.Notes, Busy: p.Busy, Samples: p.Samples[:0], Ended: p.Ended[:0]}
	o.env.Counts = expr.Counts{}
	o.reported, o.reportedBusy, o.overdue = items, p.Busy, false
	return o.send()
}

// Overdue reports whether to Flush even though more of the lane is at hand.
func (o *Operator) Overdue() bool { return o.overdue }
