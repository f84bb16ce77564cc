// Package queue is a first-in, first-out queue whose items stay one slice, so
// that they can be searched and handed on without a copy.
package queue

import "slices"

// Queue holds items in order. The zero Queue is empty.
type Queue[T any] struct {
	items []T
	head  int
}

// Len returns the number of items.
func (q *Queue[T]) Len() int { return len(q.items) - q.head }

// Items returns the items, oldest first. The slice is good until the next Push.
func (q *Queue[T]) Items() []T { return q.items[q.head:] }

// Front returns the oldest item, or nil.
func (q *Queue[T]) Front() *T {
	if q.head == len(q.items) {
		return nil
	}
	return &q.items[q.head]
}

// Push adds an item, and returns where it is.
func (q *Queue[T]) Push(item T) *T {
	if len(q.items) == cap(q.items) && q.head > len(q.items)/2 {
		q.compact()
	}
	q.items = append(q.items, item)
	return &q.items[len(q.items)-1]
}

// Drop removes the n oldest items.
func (q *Queue[T]) Drop(n int) {
	clear(q.items[q.head : q.head+n])
	if q.head += n; q.head == len(q.items) {
		q.items, q.head = q.items[:0], 0
	}
}

// DeleteFunc removes the items for which stale is true.
func (q *Queue[T]) DeleteFunc(stale func(T) bool) {
	q.compact()
	q.items = slices.DeleteFunc(q.items, stale)
}

func (q *Queue[T]) compact() {
	q.items, q.head = slices.Delete(q.items, 0, q.head), 0
}
