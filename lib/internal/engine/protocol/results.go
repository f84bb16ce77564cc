package protocol

import (
	"errors"
	"slices"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/pack"
	"github.com/cep/cep/lib/internal/stream/frame"
)

// ResultsHeader is the first frame of results. A splitter that passes on its
// operators' results writes them as the one lane of their job.
type ResultsHeader struct {
	frame.Preamble `json:",inline"`
	Job            `json:",inline"`

	Emulated string `json:"emulated,omitempty"` // the workload whose costs the operator waits out
	Starting bool   `json:"starting,omitempty"` // its functions are starting up, and a ReadyFrame will follow
}

// The frames of results, besides those that an operator passes on from its lane, and those of package loan.
const (
	ResultsFrame   = "results"
	ProgressFrame  = "progress"
	HeartbeatFrame = "heartbeat" // two-way links only
	ReadyFrame     = "ready"     // two-way links only
	FailedFrame    = "failed"    // two-way links only
)

// Progress says that every result up to Through has been written, but for
// those of a replay that is not yet done. The rest is feedback for scheduling.
type Progress struct {
	Through event.Point `json:"through"`

	// Totals since the lane began.
	Rows  uint64        `json:"rows,omitempty"`
	Notes uint64        `json:"notes,omitempty"`
	Busy  time.Duration `json:"busy,omitempty"`

	// What is new since the last Progress.
	Samples []Sample `json:"samples,omitempty"`
	Ended   []Ended  `json:"ended,omitempty"`
	Counts  Counts   `json:"counts,omitempty"`
}

// Sample is the measured cost of one row.
type Sample struct {
	_msgpack struct{} `msgpack:",as_array"` //lint:ignore U1000 it tells msgpack to leave the names out

	Row  uint64 // its index among the lane's rows, from 0
	Seq  uint64
	Rule int
	Cost time.Duration
}

// Ended says that the instance's windows of an open-ended rule's partition have
// ended, as far as their openers are before Oldest.
type Ended struct {
	_msgpack struct{} `msgpack:",as_array"` //lint:ignore U1000 it tells msgpack to leave the names out

	Rule      int
	Partition uint32
	Oldest    uint64
}

// Failure is an error that any other instance would meet too, so the splitter does not fail over.
type Failure struct {
	Message string `json:"message"`
}

// A result is [time, seq, rule, opener, ordinal, values…], with time, seq and
// opener as differences from the result before in the frame. A frame's results
// are in the order of their keys, but frames may overlap. A result that refers
// to lent rows has -1-rule in place of its rule, and a ticket before its values.
const resultHead = 5

// ResultWriter builds results frames.
type ResultWriter struct {
	rows   []byte
	count  int
	at     event.Point // of the result before
	opener uint64
}

// Add appends a result to the open frame. Most have no ticket.
func (w *ResultWriter) Add(key *match.Key, ticket []byte, values []event.Value) {
	rule, width := key.Rule, len(values)
	if len(ticket) > 0 {
		rule, width = -1-rule, width+1
	}
	b := pack.AppendRow(w.rows, width,
		key.At.Time-w.at.Time, int64(key.At.Seq-w.at.Seq), int64(rule), int64(key.Opener-w.opener), int64(key.Ordinal))
	if len(ticket) > 0 {
		b = append(b, ticket...)
	}
	w.rows, w.at, w.opener = event.Append(b, values...), key.At, key.Opener
	w.count++
}

// Size returns the bytes of the open frame.
func (w *ResultWriter) Size() int { return len(w.rows) }

// Sort puts the open frame's results in order. It is slow, and for small frames.
func (w *ResultWriter) Sort() {
	if w.count < 2 {
		return
	}
	r := NewResultReader(string(append(pack.AppendArray(nil, w.count), w.rows...)))
	var results []match.Result
	var values []event.Value
	for r.Next() {
		values = append(values, r.Values...)
		results = append(results, match.Result{Key: r.Key, Values: values[len(values)-len(r.Values):], Ticket: r.Ticket})
	}
	order := make([]*match.Result, len(results))
	for i := range results {
		order[i] = &results[i]
	}
	slices.SortFunc(order, func(a, b *match.Result) int {
		if a.Before(&b.Key) {
			return -1
		}
		return 1 // no two are equal
	})
	*w = ResultWriter{rows: w.rows[:0]}
	for _, r := range order {
		w.Add(&r.Key, []byte(r.Ticket.Text), r.Values)
	}
}

// Cut appends the open frame to b, if it has results.
func (w *ResultWriter) Cut(b []byte) []byte {
	if w.count > 0 {
		b = frame.AppendRows(b, ResultsFrame, w.count, w.rows)
		*w = ResultWriter{rows: w.rows[:0]}
	}
	return b
}

// ResultReader reads one results frame.
type ResultReader struct {
	match.Result // the one that Next read

	cursor pack.Cursor
	count  int
}

// NewResultReader starts on the body of a results frame.
func NewResultReader(body string) *ResultReader {
	r := &ResultReader{cursor: pack.Cursor{Rest: body}}
	r.count = r.cursor.Array()
	return r
}

// Next reads a result. When it returns false, check Err.
func (r *ResultReader) Next() bool {
	if r.count == 0 {
		return false
	}
	r.count--
	c := &r.cursor
	var head [resultHead]int64
	width := c.Row(head[:])
	r.At.Time += head[0]
	r.At.Seq += uint64(head[1])
	r.Opener += uint64(head[3])
	r.Rule, r.Ordinal = int(head[2]), uint64(head[4])
	if r.Ticket.Text = ""; r.Rule < 0 {
		r.Rule, r.Ticket.Text, width = -1-r.Rule, c.Raw(), width-1
	}
	if c.Err != nil || width < 0 || width > maxResultValues {
		c.Fail(errors.New("a result is not [time, seq, rule, opener, ordinal, values…]"))
		return false
	}
	var err error
	r.Values = slices.Grow(r.Values[:0], width)[:width]
	if c.Rest, err = event.Decode(r.Values, c.Rest); err != nil {
		c.Fail(err)
	}
	return err == nil
}

// maxResultValues is far above what any rule gives, and keeps a false width from costing memory.
const maxResultValues = 1 << 16

// Err returns what was wrong with the frame, once Next has returned false.
func (r *ResultReader) Err() error { return r.cursor.Finish() }
