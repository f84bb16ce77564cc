package operator

import (
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/expr"
	"github.com/cep/cep/lib/internal/frame"
	"github.com/cep/cep/lib/internal/match"
	"github.com/cep/cep/lib/internal/protocol"
)

// resultBytes is where results are sorted and sent, even in the middle of an event.
const resultBytes = 128 << 10

// output collects results until they are sent.
type output struct {
	results  []result
	values   []byte
	last     match.Key
	unsorted bool
	writer   protocol.ResultWriter
	frames   []byte
}

type result struct {
	key        match.Key
	count      int // of its values
	start, end int // in output.values
}

func (o *Operator) emit(key match.Key, values []event.Value) {
	if key.At == o.last.At && key.Opener == o.last.Opener && key.Rule == o.last.Rule {
		key.Ordinal = o.last.Ordinal + 1
	}
	o.unsorted = o.unsorted || key.Before(&o.last)
	o.last = key
	start := len(o.values)
	o.values = event.Append(o.values, values...)
	o.results = append(o.results, result{key, len(values), start, len(o.values)})
	if len(o.values)+8*len(o.results) >= resultBytes && o.env.Err == nil {
		o.cutResults()
		o.env.Err, o.overdue = o.send(), true
	}
}

func (o *output) cutResults() {
	if o.unsorted {
		slices.SortFunc(o.results, func(a, b result) int {
			if a.key.Before(&b.key) {
				return -1
			}
			return 1 // no two are equal
		})
	}
	for i := range o.results {
		r := &o.results[i]
		o.writer.Add(&r.key, r.count, o.values[r.start:r.end])
	}
	o.frames = o.writer.Cut(o.frames)
	o.results, o.values, o.unsorted = o.results[:0], o.values[:0], false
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
