package expr

// Reads describes what an expression reads of the history.
type Reads struct {
	Names uint64 // whose rows; Any for an unqualified aggregate or navigation
	Next  int    // how many rows NEXT reaches past the last one taken or on offer, at most
	List  []Read
}

// ReadKind is a way of reading the history.
type ReadKind uint8

// The kinds of Read.
const (
	ReadLast      ReadKind = iota // History.Last(Set, Offset)
	ReadFirst                     // History.First(Set, Offset), and Count if there is none
	ReadCount                     // History.Count(Set)
	ReadAggregate                 // History.Append(…, Set)
	ReadLabels                    // the labels of rows near those, through Partition
)

// Read is one use of the history.
type Read struct {
	Kind   ReadKind
	Set    uint64
	Offset int

	state func(b []byte, env *Env) []byte
}

// AppendState appends all that the reads can tell of env.History, now or after
// more rows. Two runs of a partition that stand at the same row with the same
// bytes therefore meet the same conditions from here on. It appends nothing if
// List is empty, and walks the history only for ReadAggregate and ReadLabels.
func (r *Reads) AppendState(b []byte, env *Env) []byte {
	for i := range r.List {
		b = r.List[i].state(b, env)
	}
	return b
}
