package queue

// Heap is a priority queue, with its earliest item at index 0. Unlike container/heap it allocates
// nothing for an item, and an item needs only a Before method.
type Heap[T interface{ Before(T) bool }] []T

// Push adds an item.
func (h *Heap[T]) Push(item T) {
	*h = append(*h, item)
	items, at := *h, len(*h)-1
	for parent := (at - 1) / 2; at > 0 && item.Before(items[parent]); parent = (at - 1) / 2 {
		items[at], at = items[parent], parent
	}
	items[at] = item
}

// Pop removes the first item, and returns it.
func (h *Heap[T]) Pop() T {
	items, last := *h, len(*h)-1
	first := items[0]
	items[0] = items[last]
	clear(items[last:])
	if *h = items[:last]; last > 0 {
		h.Sink(0)
	}
	return first
}

// Sink restores the order after the item at an index has changed so that it sorts later.
func (h Heap[T]) Sink(at int) {
	for child := 2*at + 1; child < len(h); at, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].Before(h[child]) {
			child++
		}
		if !h[child].Before(h[at]) {
			return
		}
		h[at], h[child] = h[child], h[at]
	}
}
