// Package loan lets a result refer to rows instead of holding them. It has no clock or I/O.
//
// Overlapping windows match nearly the same rows, and only the merger knows
// which of those matches a skip drops. So where a match's output grows with its
// rows, an operator lends each row of a tape to the merger once, and gives each
// result a ticket that names its stretches. The merger redeems only the tickets
// of the matches that it keeps.
package loan

import (
	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/pack"
	"github.com/cep/cep/lib/internal/stream/frame"
)

// The frames that an operator writes among its results.
const (
	LentFrame   = "lent"   // [piece, …]
	RecallFrame = "recall" // the lane whose later results refer to nothing that it has lent so far
)

// A piece is [lane, tape, place of its first row, [row, …]], and a row is [seq, time, values…],
// with seq and time as differences from the row before it in its list.
//
// A ticket is [lane, stretch, …]. A stretch is [label, tape, place of its first row, count],
// or [label, [row, …]] if it brings its own rows.
const (
	pieceItems  = 4
	rowHead     = 2
	lentItems   = 4
	inlineItems = 2
)

const (
	// Short is the most rows that a match may have and still be measured by its
	// operator. Beyond it, a ticket and the merger's work cost less than measuring each window.
	Short = 16

	inlineRows = 4  // a stretch of so few is not worth a tape
	pieceRows  = 64 // reading a row means passing over those before it in its piece
	frameBytes = 48 << 10

	recallSlack = 1 << 20
)

// Tape is a tape whose rows can be lent. Row and First are those of expr.Tape.
type Tape interface {
	Row(place int) *expr.Row
	First() int
	Loan() *Record
}

// Stretch is rows of a Tape from From up to To, or else the row Only. What the label means is the form's affair.
type Stretch struct {
	Tape     Tape
	Only     *expr.Row
	From, To int
	Label    int
}

// Record is what a Lender notes on a tape. The zero value is of a tape that was never lent.
// Set it to that whenever the tape gains rows before its first.
type Record struct {
	epoch, number uint32
	end           int // of the rows that have been lent
}

// Lender is an operator's side of the loans.
//
// It never tells the merger that one tape is done with. Instead it recalls all
// at times, and lends again what later results need. It does so only once it has
// lent twice as much that was new, which keeps the total linear, and keeps what
// the merger holds within three times what the matchers do.
type Lender struct {
	lane   int
	write  func(frame []byte)
	due    bool   // the next loan starts with a recall
	epoch  uint32 // counts the recalls
	tapes  uint32 // lent in this epoch
	frame  []byte
	pieces []byte // of the open frame
	count  int
	ticket []byte

	// Bytes of this epoch: all that were lent, those that an earlier one had lent too, and the most at once.
	total, again, largest int
}

// NewLender returns a lender for the results of a lane. write may keep nothing of its frame.
func NewLender(lane int, write func(frame []byte)) *Lender {
	return &Lender{lane: lane, write: write, due: true} // the lane may have had another operator
}

// Lend lends what the merger lacks of the stretches, and returns their ticket, which is good until the next call.
func (l *Lender) Lend(stretches []Stretch) (ticket []byte) {
	if l.due {
		l.recall()
	}
	before := l.total
	b := appendInts(pack.AppendArray(l.ticket[:0], 1+len(stretches)), l.lane)
	for _, s := range stretches {
		switch {
		case s.Tape == nil:
			b = appendRow(pack.AppendArray(appendInts(pack.AppendArray(b, inlineItems), s.Label), 1), s.Only, event.Point{})
		case s.To-s.From <= inlineRows:
			b = appendRows(appendInts(pack.AppendArray(b, inlineItems), s.Label), s.Tape, s.From, s.To)
		default:
			b = appendInts(pack.AppendArray(b, lentItems), s.Label, l.lendUpTo(s.Tape, s.To), s.From, s.To-s.From)
		}
	}
	l.ticket, l.largest = b, max(l.largest, l.total-before)
	return b
}

// lendUpTo lends a tape from its oldest row, since older windows may end later. It returns the tape's number.
func (l *Lender) lendUpTo(t Tape, end int) (number int) {
	r := t.Loan()
	from, known := max(t.First(), r.end), t.First()
	if r.epoch != l.epoch {
		if from = t.First(); r.epoch != 0 {
			known = r.end
		}
		r.epoch, r.number, r.end = l.epoch, l.tapes, from
		l.tapes++
	}
	for from < end {
		to, size := l.addPiece(t, int(r.number), from, min(end, from+pieceRows))
		if l.total += size; from < known {
			l.again += size
		}
		from, r.end = to, to
	}
	return int(r.number)
}

// addPiece adds rows to the open frame, but fewer if they are large. It returns where it stopped, and the bytes added.
func (l *Lender) addPiece(t Tape, number, from, end int) (to, size int) {
	estimate := expr.Size(t.Row(from).Values)
	for to = from + 1; to < end; to++ {
		if estimate += expr.Size(t.Row(to).Values); estimate > frameBytes {
			break
		}
	}
	if len(l.pieces) >= frameBytes {
		l.closeFrame()
	}
	before := len(l.pieces)
	l.pieces = appendRows(appendInts(pack.AppendArray(l.pieces, pieceItems), l.lane, number, from), t, from, to)
	l.count++
	return to, len(l.pieces) - before
}

func (l *Lender) closeFrame() {
	if l.count > 0 {
		l.frame, l.pieces, l.count = frame.AppendRows(l.frame[:0], LentFrame, l.count, l.pieces), l.pieces[:0], 0
		l.write(l.frame)
	}
}

func (l *Lender) recall() {
	l.write(frame.Append(nil, RecallFrame, l.lane))
	l.due, l.epoch, l.tapes, l.total, l.again, l.largest = false, l.epoch+1, 0, 0, 0, 0
}

// Flush writes all that the tickets so far refer to. Their results must be written next, before any further Lend.
func (l *Lender) Flush() {
	l.closeFrame()
	l.due = l.due || l.total > recallSlack+3*max(l.again, l.largest)
}

func appendInts(b []byte, numbers ...int) []byte {
	for _, n := range numbers {
		b = pack.AppendInt(b, int64(n))
	}
	return b
}

func appendRows(b []byte, t Tape, from, to int) []byte {
	b = pack.AppendArray(b, to-from)
	for before := (event.Point{}); from < to; from++ {
		row := t.Row(from)
		b, before = appendRow(b, row, before), row.Point()
	}
	return b
}

func appendRow(b []byte, row *expr.Row, before event.Point) []byte {
	return event.Append(pack.AppendRow(b, len(row.Values), int64(row.Seq-before.Seq), row.Time-before.Time), row.Values...)
}
