package expr

import (
	"hash/maphash"
	"slices"

	"github.com/cep/cep/lib/event"
)

// digest stands for a set of keys: it is the sum of their hashes. The seeds
// are random, so no input can make two sets collide more often than 1 in 2^128.
type digest [2]uint64

var digestSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// add adds a key if times is 1, and takes it away if times is -1.
func (d *digest) add(k Key, times int64) {
	for i, seed := range digestSeeds {
		d[i] += maphash.Comparable(seed, k) * uint64(times)
	}
}

// valueSet is a set of values that never changes: the first entries of a
// ledger, which it shares with the sets that have grown out of it.
type valueSet struct {
	*ledger
	size int32
}

type ledger struct {
	entries   []event.Value
	numbers   Index[int32] // of the entries, from 1
	textBytes int64
}

func (s valueSet) has(k Key) bool {
	if s.size == 0 {
		return false
	}
	number := s.numbers.Get(k)
	return number > 0 && number <= s.size
}

// values returns the values in the order in which they were added.
func (s valueSet) values() []event.Value {
	if s.size == 0 {
		return nil
	}
	return s.entries[:s.size]
}

// with returns the set and one more value. It copies the ledger only if another set has gone on differently.
func (s valueSet) with(v event.Value) valueSet {
	if s.ledger == nil || int(s.size) < len(s.entries) && s.entries[s.size] != v {
		own := new(ledger)
		for _, earlier := range s.values() {
			own.add(earlier)
		}
		s.ledger = own
	}
	if int(s.size) == len(s.entries) {
		s.add(v)
	}
	return valueSet{s.ledger, s.size + 1}
}

func (l *ledger) add(v event.Value) {
	l.entries = append(l.entries, v)
	l.numbers.Put(KeyOf(v), int32(len(l.entries)))
	l.textBytes += int64(len(v.Text()))
}

// entryBytes estimates a value and its key in a table that is partly empty.
const entryBytes = 80

func (s valueSet) bytes() int64 {
	if s.size == 0 {
		return 0
	}
	return int64(s.size)*entryBytes + s.textBytes
}

// admit reports whether a fold with DISTINCT has not yet had v, and takes note of it.
func (f *fold) admit(v event.Value) bool {
	k := KeyOf(v)
	switch s := f.scratch; {
	case f.seen.has(k):
		return false
	case s == nil:
		f.seen = f.seen.with(v)
	case anyHas(s.counted, k):
		return false
	default:
		before := len(s.keys)
		if s.keys[k] = struct{}{}; len(s.keys) == before {
			return false
		}
	}
	f.digest.add(k, 1)
	return true
}

// distinctTable is the table of every aggregate with DISTINCT. A row repeats
// within a range if the previous row with its value is in that range too.
type distinctTable struct {
	keepsNull bool
	previous  []int32 // -1 if there is none. A NULL that is passed over has itself, and so always repeats.
	earliest  ladder  // finds the row whose previous is farthest back

	numbers Index[int32] // of the lists in rows, from 1
	rows    [][]int32    // that have each value

	// repeats is a Fenwick tree over previous. Each node lists its rows in order
	// instead of counting them, so that it can also answer for an earlier end.
	repeats [][]int32
}

func (t *distinctTable) push(values []event.Value) (bytes int64) {
	row := int32(len(values) - 1)
	previous := row
	if v := values[row]; !v.IsNull() || t.keepsNull {
		k := KeyOf(v)
		if number := t.numbers.Get(k); number == 0 {
			previous, t.rows = -1, append(t.rows, []int32{row})
			t.numbers.Put(k, int32(len(t.rows)))
			bytes += entryBytes + k.Size()
		} else {
			rows := t.rows[number-1]
			previous, t.rows[number-1] = rows[len(rows)-1], append(rows, row)
		}
	}
	t.earliest.push(func(earlier int) bool { return previous < t.previous[earlier] })
	t.previous, t.repeats = append(t.previous, previous), append(t.repeats, nil)
	for node := previous + 1; node > 0; node &= node - 1 {
		t.repeats[node-1] = append(t.repeats[node-1], row)
		bytes += 6
	}
	return bytes + 48
}

// fold adds the rows that do not repeat, in order, in time near their number.
func (t *distinctTable) fold(f *fold, values []event.Value, from, to int) {
	t.eachFirst(from, from, to, func(row int) { f.add(values[row]) })
}

// eachFirst visits the rows from low up to high that have their value's first occurrence since from.
func (t *distinctTable) eachFirst(from, low, high int, visit func(row int)) {
	for low < high {
		row := low
		if int(t.previous[row]) >= from {
			if row = t.earliest.best(low, high); int(t.previous[row]) >= from {
				return
			}
			t.eachFirst(from, low+1, row, visit)
		}
		visit(row)
		low = row + 1
	}
}

// distinct returns how many different values the rows have.
func (p part) distinct() int {
	t, count := p.table.(*distinctTable), p.to-p.from
	for node := p.from + 1; node <= p.to; node += node & -node {
		rows := t.repeats[node-1]
		repeats := len(rows)
		if repeats > 0 && int(rows[repeats-1]) >= p.to {
			repeats, _ = slices.BinarySearch(rows, int32(p.to))
		}
		count -= repeats
	}
	return count
}

func (p part) has(k Key) bool {
	t := p.table.(*distinctTable)
	number := t.numbers.Get(k)
	if number == 0 {
		return false
	}
	rows := t.rows[number-1]
	if last := int(rows[len(rows)-1]); last < p.to {
		return last >= p.from
	}
	i, _ := slices.BinarySearch(rows, int32(p.from))
	return i < len(rows) && int(rows[i]) < p.to
}

func anyHas(parts []part, k Key) bool {
	return slices.ContainsFunc(parts, func(p part) bool { return p.has(k) })
}
