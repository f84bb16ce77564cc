package loan

import (
	"errors"
	"sort"
	"unsafe"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/pack"
)

// Ticket is a result's reference to lent rows. The zero Ticket is that of a result which has none.
type Ticket struct {
	Text    string // as Lend returned it
	Against *Statement
}

// Claim is the stretches that a ticket names.
type Claim []Part

// Part is one stretch of a Claim.
type Part struct {
	Label int
	tape  *tape // nil if the ticket brought the rows, which are then in the piece
	piece
}

var (
	errTicket  = errors.New("a result's ticket is not [lane, stretch, …]")
	errRow     = errors.New("a lent row is not [seq, time] and the values that its rule needs")
	errNotLent = errors.New("a result refers to rows that were not lent")
)

// Redeem looks a ticket up. The claim is good while the ticket's statement is, or else from Keep until Release.
func (t Ticket) Redeem() (Claim, error) {
	c := &pack.Cursor{Rest: t.Text}
	claim := t.Against.ReadClaim(c)
	return claim, c.Finish()
}

// ReadClaim is Redeem for the cursor's next value.
func (s *Statement) ReadClaim(c *pack.Cursor) (claim Claim) {
	for n, a := c.Array()-1, s.account(c.Int()); n > 0 && c.Err == nil; n-- {
		items, part := c.Array(), Part{Label: int(c.Int())}
		if items == inlineItems {
			part.piece = readRows(c)
		} else if number, from, count := c.Int(), c.Int(), c.Int(); items != lentItems || from < 0 || max(from, count) > maxPlace {
			c.Fail(errTicket)
		} else if a == nil || number < 0 || number >= int64(len(a.tapes)) {
			c.Fail(errNotLent)
		} else {
			part.tape, part.from, part.count = a.tapes[number], int(from), int(count)
		}
		if claim = append(claim, part); part.count <= 0 {
			c.Fail(errTicket)
		}
	}
	if len(claim) == 0 || claim.repeats() {
		c.Fail(errTicket)
	}
	if c.Err != nil {
		return nil
	}
	return claim
}

// repeats reports whether the claim goes back on some tape. A match never does,
// and a small ticket that did could stand for any number of rows.
func (claim Claim) repeats() bool {
	ends := map[*tape]int{}
	for _, part := range claim {
		if part.tape != nil && part.from < ends[part.tape] {
			return true
		}
		ends[part.tape] = part.end()
	}
	return false
}

// Keep makes the claim outlast its statement.
func (claim Claim) Keep() {
	for _, part := range claim {
		if part.tape != nil {
			part.tape.users++
		}
	}
}

// Release undoes Keep.
func (claim Claim) Release() {
	for _, part := range claim {
		if part.tape != nil {
			part.tape.release()
		}
	}
}

// Bytes estimates what the claim holds besides what its ledger counts.
func (claim Claim) Bytes() int64 {
	size := len(claim) * int(unsafe.Sizeof(Part{}))
	for _, part := range claim {
		size += len(part.rows)
	}
	return int64(size)
}

// Rows decodes the stretch. Its rows must have so many values.
func (p *Part) Rows(width int) ([]expr.Row, error) {
	pieces, err := p.pieces(width)
	if err != nil {
		return nil, err
	}
	rows, values := make([]expr.Row, p.count), make([]event.Value, p.count*width)
	for i := range rows {
		rows[i].Values = values[i*width:][:width:width]
	}
	for _, piece := range pieces {
		from := max(p.from, piece.from)
		if err := piece.decode(from-piece.from, rows[from-p.from:min(piece.end(), p.end())-p.from]); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// pieces returns those that have the stretch's rows. It checks that they are large enough, before memory is spent on that.
func (p *Part) pieces(width int) ([]piece, error) {
	pieces, n := []piece{p.piece}, 0
	if p.tape != nil {
		pieces = p.tape.from(p.from)
	}
	for next := p.from; next < p.end(); next, n = pieces[n].end(), n+1 {
		if n == len(pieces) || pieces[n].from > next {
			return nil, errNotLent
		} else if len(pieces[n].rows) < pieces[n].count*(rowHead+width) {
			return nil, errRow
		}
	}
	return pieces[:n], nil
}

// from returns the pieces that end after a place.
func (t *tape) from(place int) []piece {
	return t.pieces[sort.Search(len(t.pieces), func(i int) bool { return t.pieces[i].end() > place }):]
}

// decode passes over so many of the piece's rows, and fills rows with the next.
func (p *piece) decode(pass int, rows []expr.Row) (err error) {
	c := pack.Cursor{Rest: p.rows}
	var before event.Point
	for i := -pass; i < len(rows); i++ {
		row := &rows[max(i, 0)]
		var head [rowHead]int64
		if width := c.Row(head[:]); c.Err != nil || width != len(row.Values) {
			return errRow
		}
		if c.Rest, err = event.Decode(row.Values, c.Rest); err != nil {
			return err
		}
		row.Seq, row.Time = before.Seq+uint64(head[0]), before.Time+head[1]
		before = row.Point()
	}
	return nil
}
