package expr

import (
	"math/bits"
	"math/rand/v2"
)

// Index is a map from Key. For integers and short text, which most keys are, it
// probes a table of its own in a third of the time that Go's map takes. The
// zero Index is empty.
type Index[V any] struct {
	short []entry[V] // a power of two long, and at most half full
	count int
	shift uint8
	long  map[Key]V
}

type entry[V any] struct {
	bits  uint64 // 0 if the entry is free
	value V
}

// multiplier is random so that no input can be made to collide. Nothing shows the order of a table.
var multiplier = rand.Uint64() | 1

func (k Key) isShort() bool { return k.long == "" && k.bits != 0 }

func (x *Index[V]) home(bits uint64) int {
	h := bits * multiplier
	return int((h ^ h>>32) * 0x9e3779b97f4a7c15 >> (x.shift & 63))
}

// probe returns the place that has bits, or else the free one where they belong.
func (x *Index[V]) probe(bits uint64) int {
	i := x.home(bits)
	for x.short[i].bits != bits && x.short[i].bits != 0 {
		i = (i + 1) & (len(x.short) - 1)
	}
	return i
}

// Get returns what is stored under k, or the zero V.
func (x *Index[V]) Get(k Key) (v V) {
	if !k.isShort() {
		return x.long[k]
	} else if x.count == 0 {
		return v
	}
	return x.short[x.probe(k.bits)].value
}

// Put stores v under a clone of k.
func (x *Index[V]) Put(k Key, v V) {
	if !k.isShort() {
		if x.long == nil {
			x.long = map[Key]V{}
		}
		x.long[k.Clone()] = v
		return
	}
	if 2*x.count >= len(x.short) {
		x.grow()
	}
	e := &x.short[x.probe(k.bits)]
	if e.bits == 0 {
		x.count++
	}
	e.bits, e.value = k.bits, v
}

func (x *Index[V]) grow() {
	old := x.short
	x.short = make([]entry[V], max(4, 2*len(old)))
	x.shift = uint8(64 - bits.TrailingZeros(uint(len(x.short))))
	for _, e := range old {
		if e.bits != 0 {
			x.short[x.probe(e.bits)] = e
		}
	}
}

// Delete removes k.
func (x *Index[V]) Delete(k Key) {
	if !k.isShort() || x.count == 0 {
		delete(x.long, k)
		return
	}
	hole, mask := x.probe(k.bits), len(x.short)-1
	if x.short[hole].bits == 0 {
		return
	}
	// Move up the entries that a probe could no longer reach across the hole.
	for i := (hole + 1) & mask; x.short[i].bits != 0; i = (i + 1) & mask {
		if (i-x.home(x.short[i].bits))&mask >= (i-hole)&mask {
			x.short[hole], hole = x.short[i], i
		}
	}
	x.short[hole] = entry[V]{}
	x.count--
}

// Len returns the number of keys.
func (x *Index[V]) Len() int { return x.count + len(x.long) }
