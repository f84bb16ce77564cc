package loan

import (
	"cmp"
	"slices"

	"github.com/cep/cep/lib/internal/pack"
)

// Saver writes claims, and before them the pieces that they need, each once. They
// have the layout of tickets and of a lent frame from lane 0. The zero Saver is ready.
type Saver struct {
	numbers map[*tape]int
	parts   [][]Part // by the number of their tape
}

// Add notes a claim that is to be written.
func (s *Saver) Add(claim Claim) {
	for _, part := range claim {
		if part.tape == nil {
			continue
		}
		number, known := s.numbers[part.tape]
		if !known {
			if number = len(s.parts); number == 0 {
				s.numbers = map[*tape]int{}
			}
			s.numbers[part.tape], s.parts = number, append(s.parts, nil)
		}
		s.parts[number] = append(s.parts[number], part)
	}
}

// AppendPieces appends the rows that the claims need, as one value.
func (s *Saver) AppendPieces(b []byte) []byte {
	var pieces []byte
	count := 0
	for number, parts := range s.parts {
		slices.SortFunc(parts, func(a, b Part) int { return cmp.Compare(a.from, b.from) })
		written := 0
		for _, part := range parts {
			for _, p := range part.tape.from(max(part.from, written)) {
				if p.from >= part.end() {
					break
				}
				pieces = p.appendRows(appendInts(pack.AppendArray(pieces, pieceItems), 0, number, p.from))
				written, count = p.end(), count+1
			}
		}
	}
	return append(pack.AppendArray(b, count), pieces...)
}

func (p *piece) appendRows(b []byte) []byte { return append(pack.AppendArray(b, p.count), p.rows...) }

// AppendClaim appends a claim that was added.
func (s *Saver) AppendClaim(b []byte, claim Claim) []byte {
	b = appendInts(pack.AppendArray(b, 1+len(claim)), 0)
	for _, part := range claim {
		if part.tape == nil {
			b = part.appendRows(appendInts(pack.AppendArray(b, inlineItems), part.Label))
		} else {
			b = appendInts(pack.AppendArray(b, lentItems), part.Label, s.numbers[part.tape], part.from, part.count)
		}
	}
	return b
}

// Load reads what AppendPieces wrote into an empty ledger, and returns the statement
// against which to read the claims. The caller must Release that, and Keep the claims.
func (l *Ledger) Load(c *pack.Cursor) (s *Statement) {
	l.recall(0)
	l.readPieces(c)
	s, l.current = l.current, nil
	return s
}
