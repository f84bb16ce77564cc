package window

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"
)

// none is the ID of no entry and of no window.
const none = math.MaxUint32

// table gives keys dense IDs, and reuses the ID of a key that has been removed.
// It may have millions of keys, so it has no pointer or allocation for any of them.
type table[V any] struct {
	entries []entry[V] // by ID
	live    int
	free    uint32 // the latest entry to be removed, if there are more entries than live ones

	// slots is a hash table with linear probing, a power of two long and at most half full. A slot has
	// ID+1, and above it the bits of the tag that its place does not tell, so that a probe seldom reads another key's entry.
	slots []uint32
	shift uint8

	arena   []byte // the keys that are too long for an entry, each after its length
	garbage int    // the bytes of arena that removed keys have left
}

// entry keeps its value and its link when it is removed, and when it is reused.
type entry[V any] struct {
	value V
	bits  uint64 // a short key; the place of a long one in the arena; or, if the entry is free, the next free one
	tag   uint32 // that of the key, or 0 if the entry is free
	link  uint32 // more of value, where there would be padding
}

// key is a string of bytes, made ready for a look-up.
type key struct {
	bits uint64 // the bytes, if there are at most shortKey
	tag  uint32 // the hash above, and in sizeMask the length plus 1, or longSize
	long []byte
}

const (
	shortKey = 8
	sizeMask = 15
	longSize = sizeMask
)

// These are random so that no input can be made to collide. Nothing shows the order of slots.
var (
	multiplier = rand.Uint64() | 1
	seed       = maphash.MakeSeed()
)

// keyOf returns a key that may share memory with b.
func keyOf(b []byte) key {
	if len(b) > shortKey {
		return key{tag: uint32(maphash.Bytes(seed, b)) | longSize, long: b}
	}
	word := uint64(0)
	for i := len(b) - 1; i >= 0; i-- {
		word = word<<8 | uint64(b[i])
	}
	return key{bits: word, tag: shortTag(word, len(b))}
}

func shortTag(word uint64, size int) uint32 {
	h := word * multiplier
	return uint32((h^h>>32)*0x9e3779b97f4a7c15>>32)&^sizeMask | uint32(size+1)
}

func (t *table[V]) home(tag uint32) int { return int(tag >> (t.shift & 31)) }

func (t *table[V]) hint(tag uint32) uint32 { return tag * uint32(len(t.slots)) }

// idAt returns the ID in a slot that is not empty.
func (t *table[V]) idAt(slot int) uint32 { return t.slots[slot]&uint32(len(t.slots)-1) - 1 }

func (t *table[V]) has(id uint32) bool { return int(id) < len(t.entries) && t.entries[id].tag != 0 }

// find returns the ID of a key, or none.
func (t *table[V]) find(k *key) uint32 {
	if t.live == 0 {
		return none
	}
	mask, hint := len(t.slots)-1, t.hint(k.tag)
	for i := t.home(k.tag); t.slots[i] != 0; i = (i + 1) & mask {
		id := (t.slots[i] ^ hint) - 1
		if int(id) >= mask {
			continue
		}
		if e := &t.entries[id]; e.tag == k.tag && (k.long == nil && e.bits == k.bits || k.long != nil && bytes.Equal(t.longKey(e), k.long)) {
			return id
		}
	}
	return none
}

func (t *table[V]) longKey(e *entry[V]) []byte {
	size, head := binary.Uvarint(t.arena[e.bits:])
	return t.arena[e.bits:][head:][:size]
}

// appendKey appends the bytes of an ID's key.
func (t *table[V]) appendKey(b []byte, id uint32) []byte {
	e := &t.entries[id]
	if e.tag&sizeMask == longSize {
		return append(b, t.longKey(e)...)
	}
	return binary.LittleEndian.AppendUint64(b, e.bits)[:len(b)+int(e.tag&sizeMask)-1]
}

// add gives an ID to a key that has none.
func (t *table[V]) add(k *key) (id uint32) {
	if 2*t.live >= len(t.slots) {
		t.rehash(max(4, 2*len(t.slots)))
	}
	if t.live < len(t.entries) {
		id, t.free = t.free, uint32(t.entries[t.free].bits)
	} else {
		id, t.entries = uint32(len(t.entries)), append(t.entries, entry[V]{})
	}
	e := &t.entries[id]
	if e.bits, e.tag = k.bits, k.tag; k.long != nil {
		e.bits, t.arena = uint64(len(t.arena)), appendSized(t.arena, k.long)
	}
	t.live++
	t.place(id)
	return id
}

func appendSized(b, key []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(key))), key...)
}

func (t *table[V]) place(id uint32) {
	i := t.home(t.entries[id].tag)
	for t.slots[i] != 0 {
		i = (i + 1) & (len(t.slots) - 1)
	}
	t.slots[i] = t.hint(t.entries[id].tag) | (id + 1)
}

// reserve makes room for so many keys in all.
func (t *table[V]) reserve(keys int) {
	if keys > len(t.entries) {
		t.entries = slices.Grow(t.entries, keys-len(t.entries))
		t.rehash(max(len(t.slots), 1<<bits.Len(uint(2*keys))))
	}
}

func (t *table[V]) rehash(slots int) {
	t.slots = make([]uint32, slots)
	t.shift = uint8(32 - bits.TrailingZeros(uint(len(t.slots))))
	for id := range t.entries {
		if t.entries[id].tag != 0 {
			t.place(uint32(id))
		}
	}
}

func (t *table[V]) remove(id uint32) {
	e, mask := &t.entries[id], len(t.slots)-1
	hole := t.home(e.tag)
	for t.idAt(hole) != id {
		hole = (hole + 1) & mask
	}
	// Move up the IDs that a probe could no longer reach across the hole.
	for i := (hole + 1) & mask; t.slots[i] != 0; i = (i + 1) & mask {
		if (i-t.home(t.entries[t.idAt(i)].tag))&mask >= (i-hole)&mask {
			t.slots[hole], hole = t.slots[i], i
		}
	}
	t.slots[hole] = 0
	if e.tag&sizeMask == longSize {
		size, head := binary.Uvarint(t.arena[e.bits:])
		t.garbage += head + int(size)
	}
	e.tag, e.bits, t.free = 0, uint64(t.free), id
	if t.live--; t.garbage > len(t.arena)/2+len(t.entries)+1024 { // enough to pay for a visit to every entry
		t.compact()
	}
}

func (t *table[V]) compact() {
	arena := make([]byte, 0, 2*(len(t.arena)-t.garbage))
	for id := range t.entries {
		if e := &t.entries[id]; e.tag&sizeMask == longSize {
			long := t.longKey(e)
			e.bits, arena = uint64(len(arena)), appendSized(arena, long)
		}
	}
	t.arena, t.garbage = arena, 0
}

// bytes estimates what the live keys hold. Each has from two to four slots.
func (t *table[V]) bytes() int64 {
	return int64(t.live)*int64(unsafe.Sizeof(entry[V]{})+3*4) + int64(len(t.arena)-t.garbage)
}
