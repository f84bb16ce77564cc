package sequence

// list is a doubly linked list whose links lie inside its members, so that
// joining and leaving allocate nothing. Each member is in several lists.
type list[T any] struct{ head, tail *link[T] }

type link[T any] struct {
	previous, next *link[T]
	member         *T
}

func (l *list[T]) add(k *link[T], member *T) {
	k.previous, k.next, k.member = l.tail, nil, member
	if l.tail == nil {
		l.head = k
	} else {
		l.tail.next = k
	}
	l.tail = k
}

func (l *list[T]) remove(k *link[T]) {
	if k.previous == nil {
		l.head = k.next
	} else {
		k.previous.next = k.next
	}
	if k.next == nil {
		l.tail = k.previous
	} else {
		k.next.previous = k.previous
	}
	k.previous, k.next = nil, nil
}

// first returns the oldest member, or nil.
func (l *list[T]) first() *T {
	if l.head == nil {
		return nil
	}
	return l.head.member
}
