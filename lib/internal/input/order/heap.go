package order

import (
	"unsafe"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/queue"
)

// heap holds events with the least point on top.
type heap struct {
	events queue.Heap[heldEvent]
	bytes  int64
}

type heldEvent struct{ event.Event }

func (e heldEvent) Before(other heldEvent) bool { return e.Point().Before(other.Point()) }

func size(e *event.Event) int64 {
	bytes := int(unsafe.Sizeof(*e))
	for _, v := range e.Values {
		bytes += int(unsafe.Sizeof(v)) + len(v.Text())
	}
	return int64(bytes)
}

func (h *heap) push(e event.Event) {
	h.bytes += size(&e)
	h.events.Push(heldEvent{e})
}

func (h *heap) pop() event.Event {
	top := h.events.Pop().Event
	h.bytes -= size(&top)
	return top
}
