package expr

// Tape is a list of rows that grows at its end. The histories of overlapping
// windows refer to stretches of one tape, and so share its rows. A tape is a
// pointer, and a place on it never stands for another row.
type Tape interface {
	// Row returns the row at a place. The pointer is good until the tape changes.
	Row(place int) *Row
	// First returns the place of the oldest row that the tape still has.
	First() int
	// Summaries returns where aggregates keep what they have worked out about the tape.
	Summaries() *Summaries
}

// Stretch is rows that one name took: those of a tape from From up to To, or else the row Only.
type Stretch struct {
	Tape     Tape
	Only     *Row
	From, To int
	Label    int
	Memo     *Memo // only from Chain.Recent
}

// Single returns the stretch of one row that is on no tape.
func Single(t Taken) Stretch { return Stretch{Only: t.Row, To: 1, Label: t.Label} }

// At returns the row at a place from From up to To.
func (s *Stretch) At(place int) Taken {
	if s.Tape == nil {
		return Taken{s.Only, s.Label}
	}
	return Taken{s.Tape.Row(place), s.Label}
}

// Chain is a History that may have any number of stretches, one after another
// on one tape. Each has a Memo, so that an aggregate need not read them all.
type Chain interface {
	// Whole returns all the rows as one stretch without a label. It may be empty.
	Whole() Stretch

	// Recent is Stretches, but begins with the newest stretch whose Memo has the aggregate n, if there is one.
	Recent(list []Stretch, set uint64, n *Node) []Stretch
}
