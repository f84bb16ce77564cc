package window

import (
	"math"
	"unsafe"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/queue"
)

// partition is what a rule keeps for one key.
type partition struct {
	id       uint32
	live     bool
	watched  bool   // the id is in table.watches, perhaps from an earlier key
	deadline int64  // of the latest window
	opener   uint64 // of the latest window of an open-ended rule, or 0 once it has ended
	past     past
	order    []event.Value // the last row's ORDER BY
	windows  windows
	key      expr.Key
	keys     string // in place of key, if there are several
	memory   int64
}

// table finds a rule's partitions by key and by id.
type table struct {
	partitions []*partition
	free       []*partition
	byKey      expr.Index[*partition]
	byKeys     map[string]*partition
	keys       []byte
	watches    queue.Queue[watch] // by time
}

// watch is a time at which to see whether a partition's windows have all ended.
type watch struct {
	time      int64
	partition *partition
}

// entryBytes is about what an entry of a map costs.
const entryBytes = 64

// keptForOrder bounds the partitions that are kept only to check ORDER BY.
// Any further key is checked only while it has an open window.
const keptForOrder = 16_384

func (t *table) live() int { return len(t.partitions) - len(t.free) }

// partition returns the row's partition. If there is none it makes one, or returns nil.
func (t *tracker) partition(create bool) (p *partition) {
	var key expr.Key
	switch keys := t.in.Keys; len(keys) {
	case 0:
		if t.live() > 0 {
			return t.partitions[0]
		}
	case 1:
		key = expr.KeyOf(t.row.Values[keys[0]])
		p = t.byKey.Get(key)
	default:
		t.keys = t.keys[:0]
		for _, slot := range keys {
			t.keys = expr.AppendKey(t.keys, t.row.Values[slot])
		}
		p = t.byKeys[string(t.keys)]
	}
	if p == nil && create {
		p = t.create(key)
	}
	return p
}

func (t *tracker) create(key expr.Key) (p *partition) {
	if last := len(t.free) - 1; last >= 0 {
		p, t.free = t.free[last], t.free[:last]
	} else {
		p = &partition{id: uint32(len(t.partitions))}
		t.partitions = append(t.partitions, p)
	}
	p.live, p.deadline = true, math.MinInt64
	switch len(t.in.Keys) {
	case 0:
	case 1:
		p.key = key.Clone()
		t.byKey.Put(key, p)
	default:
		if t.byKeys == nil {
			t.byKeys = map[string]*partition{}
		}
		p.keys = string(t.keys)
		t.byKeys[p.keys] = p
	}
	t.charge(p, int64(unsafe.Sizeof(*p))+entryBytes+2*key.Size()+int64(len(p.keys)))
	return p
}

// release frees a partition that has no open window, unless later rows need it.
func (t *tracker) release(p *partition) {
	if t.in.Depth > 0 || t.in.Order != nil && t.live() <= keptForOrder {
		return
	}
	if len(t.in.Keys) > 1 {
		delete(t.byKeys, p.keys)
	} else {
		t.byKey.Delete(p.key)
	}
	t.memory -= p.memory
	*p = partition{id: p.id, watched: p.watched}
	t.free = append(t.free, p)
}

func (t *tracker) charge(p *partition, bytes int64) {
	p.memory += bytes
	t.memory += bytes
}

// watch has the partition looked at again from that time on. One entry for
// each partition is enough, however many windows it opens.
func (t *tracker) watch(p *partition, time int64) {
	if !p.watched {
		p.watched = true
		t.watches.Push(watch{time, p})
	}
}

// sweep frees partitions whose windows have ended by now, at most one WITHIN late.
func (t *tracker) sweep(now int64) {
	for w := t.watches.Front(); w != nil && w.time <= now; w = t.watches.Front() {
		p := w.partition
		t.watches.Drop(1)
		if p.watched = false; !p.live {
			continue
		}
		if t.closer != nil {
			t.closer.expire(p, now)
		}
		if t.isOpen(p, now) {
			t.watch(p, match.Later(now, t.plan.Within)) // not p.deadline, which would be out of order
		} else {
			t.release(p)
		}
	}
}
