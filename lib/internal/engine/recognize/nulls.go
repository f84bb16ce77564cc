package recognize

import (
	"sort"
	"unsafe"
)

// nulls lists the rows of a partition that are NULL in one slot, so that
// overlapping matches need not each read their rows to count that slot.
type nulls struct {
	slot    int
	places  []place
	scanned place
}

// nullsIn brings the list for a slot up to date. Only a COUNT starts one, so other rules pay nothing.
func (p *partition) nullsIn(slot int) []place {
	at := 0
	for at < len(p.nulls) && p.nulls[at].slot != slot {
		at++
	}
	if at == len(p.nulls) {
		p.nulls = append(p.nulls, nulls{slot: slot})
	}
	n := &p.nulls[at]
	before := len(n.places)
	n.places = n.places[sort.SearchInts(n.places, p.first):]
	for n.scanned = max(n.scanned, p.first); n.scanned < p.end; n.scanned++ {
		if p.at(n.scanned).Values[slot].IsNull() {
			n.places = append(n.places, n.scanned)
		}
	}
	p.bytes += int64(len(n.places)-before) * int64(unsafe.Sizeof(n.scanned))
	return n.places
}

// CountPresent implements expr.Counter.
func (v *view) CountPresent(set uint64, slot int) (count int) {
	missing := v.rows.nullsIn(slot)
	for s, end := v.last, v.end; s != nil; s, end = s.before, s.from {
		if set>>s.label&1 != 0 {
			count += end - s.from - (sort.SearchInts(missing, end) - sort.SearchInts(missing, s.from))
		}
	}
	return count
}
