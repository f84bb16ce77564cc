package order

import (
	"unsafe"

	"github.com/cep/cep/lib/event"
)

// heap holds events with the least point on top. container/heap would allocate for each one.
type heap struct {
	events []event.Event
	bytes  int64
}

func size(e *event.Event) int64 {
	bytes := int(unsafe.Sizeof(*e))
	for _, v := range e.Values {
		bytes += int(unsafe.Sizeof(v)) + len(v.Text())
	}
	return int64(bytes)
}

func (h *heap) push(e event.Event) {
	h.bytes += size(&e)
	h.events = append(h.events, e)
	at := len(h.events) - 1
	for parent := (at - 1) / 2; at > 0 && e.Point().Before(h.events[parent].Point()); parent = (at - 1) / 2 {
		h.events[at], at = h.events[parent], parent
	}
	h.events[at] = e
}

func (h *heap) pop() event.Event {
	n := len(h.events) - 1
	top, last := h.events[0], h.events[n]
	at := 0
	for child := 1; child < n; child = 2*at + 1 {
		if child+1 < n && h.events[child+1].Point().Before(h.events[child].Point()) {
			child++
		}
		if last.Point().Before(h.events[child].Point()) {
			break
		}
		h.events[at], at = h.events[child], child
	}
	h.events[at] = last
	h.events[n] = event.Event{}
	h.events = h.events[:n]
	h.bytes -= size(&top)
	return top
}
