package sequence

import (
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
)

// index holds what waits for one condition. If that has an equality, a row
// meets only those that wait for its value.
type index[T any] struct {
	all   bucket[T]
	byKey expr.Index[*bucket[T]]
}

type bucket[T any] struct {
	list[T]
	index *index[T] // nil if the bucket is the index's own
	key   expr.Key
}

// wait is a member's place in an index.
type wait[T any] struct {
	link[T]
	bucket *bucket[T]
}

// enter makes a member with the history in env wait for test.
func (x *index[T]) enter(w *wait[T], member *T, test *rule.Test, env *expr.Env) {
	b := &x.all
	if test.Equality != nil {
		key := expr.KeyOf(test.Equality.History(env))
		if key == (expr.Key{}) {
			return // nothing equals NULL
		}
		if b = x.byKey.Get(key); b == nil {
			b = &bucket[T]{index: x, key: key}
			x.byKey.Put(key, b)
		}
	}
	w.bucket = b
	b.add(&w.link, member)
}

func (w *wait[T]) leave() {
	b := w.bucket
	if b == nil {
		return
	}
	w.bucket = nil
	if b.remove(&w.link); b.head == nil && b.index != nil {
		b.index.byKey.Delete(b.key)
	}
}

// candidates returns the first of those that the row in env may satisfy, and
// what is left to test of each, or nil.
func (x *index[T]) candidates(test *rule.Test, env *expr.Env) (*link[T], expr.Condition) {
	if test.Equality == nil {
		return x.all.head, test.Residual
	}
	if x.byKey.Len() > 0 {
		if b := x.byKey.Get(expr.KeyOf(test.Equality.Row(env))); b != nil {
			return b.head, test.Equality.Rest
		}
	}
	return nil, nil
}
