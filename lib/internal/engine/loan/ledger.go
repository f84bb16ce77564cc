package loan

import (
	"errors"
	"slices"
	"strings"
	"unsafe"

	"github.com/cep/cep/lib/internal/pack"
	"github.com/cep/cep/lib/internal/stream/frame"
)

// Ledger is the merger's side of the loans. Rows stay encoded until a ticket is
// redeemed, and are held for as long as a lane, a Statement or a kept Claim can
// refer to them. The zero Ledger has been lent nothing.
type Ledger struct {
	current *Statement
	bytes   int64
}

// Statement is what each lane had on loan when a results frame came. That frame may wait until after a recall.
type Statement struct {
	accounts []*account // by lane; nil for a lane that has lent nothing
	users    int
}

// account is what one lane has lent between two recalls.
type account struct {
	tapes []*tape
	users int
}

type tape struct {
	pieces []piece // in order; there may be gaps
	bytes  int64
	users  int
	ledger *Ledger
}

type piece struct {
	from, count int
	rows        string // without the head of their array
}

const (
	tapeBytes  = int64(unsafe.Sizeof(tape{})) + 8
	pieceBytes = int64(unsafe.Sizeof(piece{})) * 3 / 2 // with the room that append leaves

	maxLanes = 4096
	maxPlace = 1 << 60 // so that no sum of places and counts overflows
)

// Bytes estimates, in constant time, what the ledger holds.
func (l *Ledger) Bytes() int64 { return l.bytes }

// Handle takes a LentFrame or a RecallFrame.
func (l *Ledger) Handle(f frame.Frame) error {
	c := &pack.Cursor{Rest: f.Body}
	if f.Name == LentFrame {
		l.readPieces(c)
	} else if lane := c.Int(); lane < 0 || lane >= maxLanes {
		c.Fail(errors.New("it recalls the rows of a lane that no job has"))
	} else {
		l.recall(int(lane))
	}
	return c.Finish()
}

func (l *Ledger) recall(lane int) {
	next := &Statement{users: 1}
	if l.current != nil {
		next.accounts = slices.Clone(l.current.accounts)
	}
	next.accounts = append(next.accounts, make([]*account, max(lane+1-len(next.accounts), 0))...)
	next.accounts[lane] = new(account)
	for _, a := range next.accounts {
		if a != nil {
			a.users++
		}
	}
	l.current.Release()
	l.current = next
}

func (l *Ledger) readPieces(c *pack.Cursor) {
	for n := c.Array(); n > 0 && c.Err == nil; n-- {
		items, a, number, from := c.Array(), l.current.account(c.Int()), c.Int(), c.Int()
		p := readRows(c)
		if items != pieceItems || a == nil || number < 0 || number > int64(len(a.tapes)) || from < 0 || from > maxPlace || p.count == 0 {
			c.Fail(errors.New("lent rows are not [lane, tape, place, rows], or no recall has come before them"))
			return
		}
		if number == int64(len(a.tapes)) {
			a.tapes, l.bytes = append(a.tapes, &tape{bytes: tapeBytes, users: 1, ledger: l}), l.bytes+tapeBytes
		}
		t := a.tapes[number]
		if p.from = int(from); len(t.pieces) > 0 && p.from < t.pieces[len(t.pieces)-1].end() {
			c.Fail(errors.New("lent rows are out of order"))
			return
		}
		size := pieceBytes + int64(len(p.rows))
		t.pieces, t.bytes, l.bytes = append(t.pieces, p), t.bytes+size, l.bytes+size
	}
}

// readRows reads a list of rows, and copies it so that it does not keep its frame alive.
func readRows(c *pack.Cursor) piece {
	list := pack.Cursor{Rest: c.Raw()}
	count := list.Array()
	if list.Err != nil {
		c.Fail(list.Err)
	}
	return piece{count: count, rows: strings.Clone(list.Rest)}
}

func (p *piece) end() int { return p.from + p.count }

// Statement returns what is on loan now, or nil if nothing ever was. The caller must Release it.
func (l *Ledger) Statement() *Statement {
	if l.current != nil {
		l.current.users++
	}
	return l.current
}

func (s *Statement) account(lane int64) *account {
	if s == nil || lane < 0 || lane >= int64(len(s.accounts)) {
		return nil
	}
	return s.accounts[lane]
}

// Release says that no more tickets will be redeemed against the statement.
func (s *Statement) Release() {
	if s == nil {
		return
	}
	if s.users--; s.users > 0 {
		return
	}
	for _, a := range s.accounts {
		if a != nil {
			a.release()
		}
	}
}

func (a *account) release() {
	if a.users--; a.users == 0 {
		for _, t := range a.tapes {
			t.release()
		}
	}
}

func (t *tape) release() {
	if t.users--; t.users == 0 {
		t.ledger.bytes -= t.bytes
	}
}
