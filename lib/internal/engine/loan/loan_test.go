package loan

import (
	"slices"
	"strings"
	"testing"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/pack"
	"github.com/cep/cep/lib/internal/stream/frame"
)

const rowBytes = 100

// counting is an endless tape, in which the row at each place has that Seq.
type counting struct {
	first int
	Record
}

var padding = event.Text(strings.Repeat("x", rowBytes))

func (c *counting) Row(place int) *expr.Row {
	return &expr.Row{Seq: uint64(place), Time: int64(place) * 7, Values: []event.Value{padding}}
}
func (c *counting) First() int    { return c.first }
func (c *counting) Loan() *Record { return &c.Record }

// lenderTo returns a lender whose frames go straight to a ledger.
func lenderTo(ledger *Ledger, lane int) *Lender {
	return NewLender(lane, func(b []byte) { deliver(ledger, b) })
}

func deliver(to *Ledger, b []byte) {
	c := pack.Cursor{Rest: string(b[4:])}
	c.Array()
	name := c.Text()
	if err := to.Handle(frame.Frame{Name: name, Body: c.Rest}); err != nil {
		panic(err)
	}
}

func lend(from *Lender, to *Ledger, stretches ...Stretch) Ticket {
	text := string(from.Lend(stretches))
	from.Flush()
	return Ticket{text, to.Statement()}
}

func redeem(t testing.TB, ticket Ticket) Claim {
	claim, err := ticket.Redeem()
	if err != nil {
		t.Fatal(err)
	}
	return claim
}

func seqs(t testing.TB, claim Claim) (all []uint64) {
	for _, part := range claim {
		rows, err := part.Rows(1)
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows {
			all = append(all, row.Seq)
		}
	}
	return all
}

func between(from, to uint64) (all []uint64) {
	for ; from < to; from++ {
		all = append(all, from)
	}
	return all
}

func TestSlidingWindowsCostTheirRowsAFewTimesAndBoundedMemory(t *testing.T) {
	const window, rows = 5_000, 60_000
	ledger, tape, sent := new(Ledger), new(counting), 0
	lender := NewLender(3, func(b []byte) {
		sent += len(b)
		deliver(ledger, b)
	})
	var most int64
	for ; tape.first < rows; tape.first += 10 {
		text := string(lender.Lend([]Stretch{{Tape: tape, From: tape.first, To: tape.first + window}}))
		lender.Flush()
		most = max(most, ledger.Bytes())
		if tape.first%10_000 == 0 {
			ticket := Ticket{text, ledger.Statement()}
			if !slices.Equal(seqs(t, redeem(t, ticket)), between(uint64(tape.first), uint64(tape.first+window))) {
				t.Fatalf("the window at %d has other rows", tape.first)
			}
			ticket.Against.Release()
		}
	}
	if sent > 2*rows*rowBytes || most > recallSlack+4*window*rowBytes {
		t.Errorf("%d bytes were sent for %d, and the ledger reached %d", sent, rows*rowBytes, most)
	}
}

func TestRowsLastAsLongAsSomethingRefersToThem(t *testing.T) {
	ledger, wanted, other := new(Ledger), new(counting), &counting{first: 500}
	first, second := lenderTo(ledger, 0), lenderTo(ledger, 1)
	lend(second, ledger, Stretch{Tape: &counting{first: 900}, From: 900, To: 910}).Against.Release()
	ofSecond := ledger.Bytes()
	lend(first, ledger, Stretch{Tape: other, From: 500, To: 800}).Against.Release()
	ticket := lend(first, ledger, Stretch{Only: wanted.Row(1)}, Stretch{Tape: wanted, From: 2, To: 4}, Stretch{Tape: wanted, From: 4, To: 100})

	// Another operator takes over the lane.
	lend(lenderTo(ledger, 0), ledger, Stretch{Only: other.Row(0)}).Against.Release()
	claim, all := redeem(t, ticket), ledger.Bytes()
	claim.Keep()
	if ticket.Against.Release(); ledger.Bytes() > all/3 || !slices.Equal(seqs(t, claim), between(1, 100)) {
		t.Errorf("a kept claim holds %d bytes of %d, and rows %v", ledger.Bytes(), all, seqs(t, claim))
	}
	if claim.Release(); ledger.Bytes() != ofSecond {
		t.Errorf("%d bytes are left, and the other lane has lent %d", ledger.Bytes(), ofSecond)
	}
}

func TestSavedClaimsHaveOnlyTheirRowsAndEachOnce(t *testing.T) {
	ledger, tape := new(Ledger), new(counting)
	lender := lenderTo(ledger, 0)
	var saver Saver
	var claims []Claim
	for from := 3000; from < 3100; from++ {
		claims = append(claims, redeem(t, lend(lender, ledger, Stretch{Only: tape.Row(1)}, Stretch{Tape: tape, From: from, To: 4000})))
		saver.Add(claims[len(claims)-1])
	}
	b := saver.AppendPieces(nil)
	if len(b) > 1200*rowBytes {
		t.Errorf("1,000 rows take %d bytes", len(b))
	}
	for _, claim := range claims {
		b = saver.AppendClaim(b, claim)
	}
	c := &pack.Cursor{Rest: string(b)}
	statement := new(Ledger).Load(c)
	for i, claim := range claims {
		if loaded := statement.ReadClaim(c); c.Err != nil || !slices.Equal(seqs(t, loaded), seqs(t, claim)) {
			t.Fatalf("claim %d has changed (error: %v)", i, c.Err)
		}
	}
}

func TestATicketForOtherRowsIsRefused(t *testing.T) {
	ledger := new(Ledger)
	against := lend(lenderTo(ledger, 0), ledger, Stretch{Tape: &counting{first: 10}, From: 10, To: 20}).Against
	ticket := func(lane int, stretches ...[]int) string {
		b := appendInts(pack.AppendArray(nil, 1+len(stretches)), lane)
		for _, s := range stretches {
			b = appendInts(pack.AppendArray(b, len(s)), s...)
		}
		return string(b)
	}
	for name, text := range map[string]string{
		"no stretch":       ticket(0),
		"another lane":     ticket(1, []int{0, 0, 10, 5}),
		"another tape":     ticket(0, []int{0, 1, 10, 5}),
		"earlier rows":     ticket(0, []int{0, 0, 9, 5}),
		"later rows":       ticket(0, []int{0, 0, 10, 11}),
		"no rows":          ticket(0, []int{0, 0, 10, 0}),
		"some rows, twice": ticket(0, []int{0, 0, 10, 5}, []int{0, 0, 14, 5}),
	} {
		claim, err := Ticket{text, against}.Redeem()
		if err == nil {
			_, err = claim[0].Rows(1)
		}
		if err == nil {
			t.Errorf("a ticket for %s is good", name)
		}
	}
	if _, err := redeem(t, Ticket{ticket(0, []int{0, 0, 10, 10}), against})[0].Rows(2); err == nil {
		t.Error("rows of another width were read")
	}
}
