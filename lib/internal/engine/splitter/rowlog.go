package splitter

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
)

// keptRow is a row as a replay needs it.
type keptRow struct {
	at        event.Point
	due       time.Duration
	satisfies uint64
	rule      int
	partition uint32
	opens     bool
	values    []byte // as msgpack
}

// block holds rows in their order, in one of two forms. Most rows are dropped
// unread, so they are first written in the plain form, which is fastest. Those
// that stay for long are rewritten in the packed form, which is far smaller.
type block struct {
	bytes  []byte
	last   uint64 // the Seq of its last row
	packed bool
}

const blockBytes = 64 << 10

// A plain row is its seq, time, satisfies and due as 64 bits each; its rule,
// its partition and the length of its values as 32; a byte that says whether it
// opened a window; and the values.
const plainHead = 45

var order = binary.LittleEndian

// addPlain appends a row, and returns its values.
func (b *block) addPlain(u *match.Use, due time.Duration) []byte {
	start := len(b.bytes)
	all := event.Append(slices.Grow(b.bytes, plainHead)[:start+plainHead], u.Row.Values...)
	head, values := (*[plainHead]byte)(all[start:]), all[start+plainHead:]
	order.PutUint64(head[:], u.Row.Seq)
	order.PutUint64(head[8:], uint64(u.Row.Time))
	order.PutUint64(head[16:], u.Row.Satisfies)
	order.PutUint64(head[24:], uint64(due))
	order.PutUint32(head[32:], uint32(u.Rule))
	order.PutUint32(head[36:], u.Partition)
	order.PutUint32(head[40:], uint32(len(values)))
	if head[44] = 0; u.Opens {
		head[44] = 1
	}
	b.bytes, b.last = all, u.Row.Seq
	return values
}

func (r *keptRow) readPlain(b []byte) (rest []byte) {
	r.at, r.satisfies = event.Point{Seq: order.Uint64(b), Time: int64(order.Uint64(b[8:]))}, order.Uint64(b[16:])
	r.due, r.rule, r.partition, r.opens = time.Duration(order.Uint64(b[24:])), int(order.Uint32(b[32:])), order.Uint32(b[36:]), b[44] != 0
	end := plainHead + order.Uint32(b[40:])
	r.values = b[plainHead:end]
	return b[end:]
}

// A packed row is seven varints and its values. The varints are its seq, time
// and due as differences from the row before in the block; satisfies; twice its
// rule, plus 1 if it opened a window; its partition; and the length of the values.
const packedFields = 7

// packer writes packed blocks.
type packer struct {
	blocks []block
	before keptRow
}

func (p *packer) add(r *keptRow) {
	if n := len(p.blocks); n == 0 || len(p.blocks[n-1].bytes)+len(r.values)+packedFields*binary.MaxVarintLen64 > blockBytes {
		// The first block grows as needed, for most replays are short.
		p.blocks, p.before = append(p.blocks, block{bytes: make([]byte, 0, min(n, 1)*blockBytes), packed: true}), keptRow{}
	}
	b, rule := &p.blocks[len(p.blocks)-1], 2*int64(r.rule)
	if r.opens {
		rule++
	}
	for _, n := range [packedFields]int64{
		int64(r.at.Seq - p.before.at.Seq), r.at.Time - p.before.at.Time, int64(r.due - p.before.due),
		int64(r.satisfies), rule, int64(r.partition), int64(len(r.values)),
	} {
		b.bytes = binary.AppendVarint(b.bytes, n)
	}
	b.bytes, b.last = append(b.bytes, r.values...), r.at.Seq
	p.before.at, p.before.due = r.at, r.due
}

// readPacked reads the row that follows r in a block.
func (r *keptRow) readPacked(b []byte) (rest []byte) {
	var head [packedFields]int64
	for i := range head {
		n, size := binary.Varint(b)
		head[i], b = n, b[size:]
	}
	r.at, r.due = event.Point{Seq: r.at.Seq + uint64(head[0]), Time: r.at.Time + head[1]}, r.due+time.Duration(head[2])
	r.satisfies, r.rule, r.opens, r.partition = uint64(head[3]), int(head[4]/2), head[4]%2 == 1, uint32(head[5])
	r.values = b[:head[6]]
	return b[head[6]:]
}

// rows ranges over the block. Each row is good until the next, and must not be changed.
func (b *block) rows(yield func(*keptRow) bool) {
	var row keptRow
	for rest := b.bytes; len(rest) > 0; {
		if b.packed {
			rest = row.readPacked(rest)
		} else {
			rest = row.readPlain(rest)
		}
		if !yield(&row) {
			return
		}
	}
}
