package merger

import (
	"container/heap"
	"time"

	"github.com/cep/cep/lib/internal/match"
	"github.com/cep/cep/lib/internal/protocol"
)

// pending merges results frames, each sorted in itself. They stay encoded until their turn.
type pending struct {
	frames frameHeap
	bytes  int64

	now, longest time.Duration
}

type pendingFrame struct {
	*protocol.ResultReader
	size int64
	came time.Duration
}

func (p *pending) add(body string) error {
	f := pendingFrame{protocol.NewResultReader(body), int64(len(body)), p.now}
	if !f.Next() {
		return f.Err()
	}
	heap.Push(&p.frames, f)
	p.bytes += f.size
	return nil
}

// first returns the result with the least key, or nil.
func (p *pending) first() *match.Result {
	if len(p.frames) == 0 {
		return nil
	}
	return &p.frames[0].Result
}

// next drops the first result.
func (p *pending) next() error {
	h := p.frames
	if f := h[0]; !f.Next() {
		heap.Pop(&p.frames)
		p.bytes, p.longest = p.bytes-f.size, max(p.longest, p.now-f.came)
		return f.Err()
	}
	// Most often the same frame goes on, which these comparisons show at less cost than Fix.
	if len(h) > 1 && h.Less(1, 0) || len(h) > 2 && h.Less(2, 0) {
		heap.Fix(&p.frames, 0)
	}
	return nil
}

type frameHeap []pendingFrame

func (h frameHeap) Len() int           { return len(h) }
func (h frameHeap) Less(i, j int) bool { return h[i].Key.Before(&h[j].Key) }
func (h frameHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *frameHeap) Push(f any)        { *h = append(*h, f.(pendingFrame)) }
func (h *frameHeap) Pop() any {
	last := len(*h) - 1
	(*h)[last], *h = pendingFrame{}, (*h)[:last]
	return nil
}
