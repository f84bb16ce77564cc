// Package queue has a first-in, first-out queue and a priority queue. Their
// items stay one slice, so that they can be searched and handed on without a copy.
// It may import nothing of the project, and has no clock or I/O.
package queue

import "slices"

// Queue holds items in order. The zero Queue is empty.
type Queue[T any] struct {
	items []T
	head  int
}

// Len returns the number of items.
func (q *Queue[T]) Len() int { return len(q.items) - q.head }

// Items returns the items, oldest first. The slice is good until an item is added.
func (q *Queue[T]) Items() []T { return q.items[q.head:] }

// Front returns the oldest item, or nil.
func (q *Queue[T]) Front() *T {
	if q.head == len(q.items) {
		return nil
	}
	return &q.items[q.head]
}

// Push adds an item.
func (q *Queue[T]) Push(item T) { *q.Add() = item }

// Add adds a zero item, for the caller to fill in place. In an inner loop that
// is much faster than Push, whose copy of a new struct stalls the processor.
func (q *Queue[T]) Add() *T {
	if len(q.items) == cap(q.items) {
		q.makeRoom()
	}
	q.items = q.items[:len(q.items)+1]
	return &q.items[len(q.items)-1]
}

func (q *Queue[T]) makeRoom() {
	if q.head > len(q.items)/2 {
		q.compact()
		return
	}
	q.items, q.head = append(make([]T, 0, 3*q.Len()+4), q.Items()...), 0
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
	n := copy(q.items, q.Items())
	clear(q.items[max(n, q.head):]) // Drop has cleared the others
	q.items, q.head = q.items[:n], 0
}
