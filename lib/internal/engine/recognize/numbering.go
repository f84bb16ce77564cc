package recognize

import (
	"bytes"
	"hash/maphash"
)

// numbering numbers byte strings from 0, in the order in which it first sees
// them. It is emptied for every row, which with a map would cost an allocation
// for each key.
type numbering struct {
	table []int32 // open addressing; a number plus one, or 0
	keys  []numbered
	text  []byte
}

type numbered struct {
	hash     uint64
	from, to int // in text
	slot     int // in table
}

var numberingSeed = maphash.MakeSeed()

func (n *numbering) reset() {
	for _, k := range n.keys {
		n.table[k.slot] = 0
	}
	n.keys, n.text = n.keys[:0], n.text[:0]
}

func (n *numbering) of(key []byte) int {
	if 2*len(n.keys) >= len(n.table) {
		n.table = make([]int32, max(2*len(n.table), 16))
		for i := range n.keys {
			k := &n.keys[i]
			k.slot = n.find(k.hash, n.text[k.from:k.to])
			n.table[k.slot] = int32(i + 1)
		}
	}
	hash := maphash.Bytes(numberingSeed, key)
	slot := n.find(hash, key)
	if n.table[slot] == 0 {
		n.keys = append(n.keys, numbered{hash, len(n.text), len(n.text) + len(key), slot})
		n.text, n.table[slot] = append(n.text, key...), int32(len(n.keys))
	}
	return int(n.table[slot] - 1)
}

// find returns the slot that holds key, or the empty one where it belongs.
func (n *numbering) find(hash uint64, key []byte) int {
	for probe := hash; ; probe++ {
		slot := int(probe & uint64(len(n.table)-1))
		if n.table[slot] == 0 {
			return slot
		}
		if k := &n.keys[n.table[slot]-1]; k.hash == hash && bytes.Equal(n.text[k.from:k.to], key) {
			return slot
		}
	}
}
