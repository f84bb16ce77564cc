package cost

import "iter"

// Type is a rule, and the set of its steps that an event could satisfy, a bit each.
type Type struct {
	Rule  int    `json:"rule"`
	Steps uint64 `json:"steps"`
}

// maxTypes bounds the types of one rule that are told apart.
const maxTypes = 32

// ByType holds a T for each type. Past maxTypes, a rule's further types share the last. The zero value is empty.
type ByType[T any] struct {
	rules [][]typed[T]

	// Types come in no order, so a search among them mispredicts a branch. The first with each hash needs none.
	first [16]struct {
		Type
		value *T
	}
}

type typed[T any] struct {
	steps uint64
	value *T
}

// At returns a type's T, which is zero at first.
func (b *ByType[T]) At(t Type) *T {
	slot := &b.first[(t.Steps+uint64(t.Rule)<<32)*0x9e3779b97f4a7c15>>60]
	if slot.value == nil {
		slot.Type, slot.value = t, b.search(t)
	}
	if slot.Type == t {
		return slot.value
	}
	return b.search(t)
}

func (b *ByType[T]) search(t Type) *T {
	for t.Rule >= len(b.rules) {
		b.rules = append(b.rules, nil)
	}
	types := b.rules[t.Rule]
	for i := range types {
		if types[i].steps == t.Steps || i == maxTypes-1 {
			return types[i].value
		}
	}
	value := new(T)
	b.rules[t.Rule] = append(types, typed[T]{t.Steps, value})
	return value
}

// All ranges over the types by rule, and then in the order in which they were first seen.
func (b *ByType[T]) All() iter.Seq2[Type, *T] {
	return func(yield func(Type, *T) bool) {
		for rule, types := range b.rules {
			for _, t := range types {
				if !yield(Type{rule, t.steps}, t.value) {
					return
				}
			}
		}
	}
}
