package operator

import (
	"fmt"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/expr"
	"github.com/cep/cep/lib/internal/frame"
	"github.com/cep/cep/lib/internal/match"
	"github.com/cep/cep/lib/internal/protocol"
)

// resultBytes is where results are sorted and sent, even in the middle of an event.
const resultBytes = 48 << 10

// maxResultBytes leaves room in a frame for what surrounds the results.
const maxResultBytes = frame.MaxSize - 1<<20

// output collects results until they are sent.
type output struct {
	writer   protocol.ResultWriter
	last     match.Key
	unsorted bool
	frames   []byte
}

func (o *Operator) emit(at event.Point, rule int, opener uint64, values []event.Value) {
	last := &o.last
	if at == last.At && opener == last.Opener && rule == last.Rule {
		last.Ordinal++
	} else {
		key := match.Key{At: at, Rule: rule, Opener: opener}
		o.unsorted = o.unsorted || o.writer.Size() > 0 && key.Before(last)
		last.At, last.Rule, last.Opener, last.Ordinal = at, rule, opener, 0
	}
	if o.writer.Add(last, values); o.writer.Size() >= resultBytes && o.env.Err == nil {
		o.env.Err, o.overdue = o.sendResults(rule), true
	}
}

// sendResults sends the open frame, whose last result is of that rule.
func (o *Operator) sendResults(rule int) error {
	if size := o.writer.Size(); size > maxResultBytes {
		return fmt.Errorf("rule %s: a match has %d bytes, over the limit of %d MiB; give it MEASURES that hold less",
			o.rules[rule].plan.Name, size, maxResultBytes>>20)
	}
	o.cutResults()
	return o.send()
}

func (o *output) cutResults() {
	if o.unsorted {
		o.writer.Sort()
	}
	o.frames, o.unsorted = o.writer.Cut(o.frames), false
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
			p.Ended = r.appendEnded(p.Ended)
		}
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
