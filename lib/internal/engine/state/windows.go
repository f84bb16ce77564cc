package state

import (
	"errors"
	"iter"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/pack"
)

// The body of a matcher's state is a run of partitions, each its key and then
// what the matcher's Save gives. IDs of partitions are no part of it, for another
// process may give the key another.

// Parts ranges over partitions, and the windows to take of each.
type Parts = iter.Seq2[uint32, match.Choice]

// All picks every window of a matcher.
func All(m match.Matcher) Parts {
	return func(yield func(uint32, match.Choice) bool) {
		for partition := range m.Partitions() {
			if !yield(partition, nil) {
				return
			}
		}
	}
}

// SaveWindows returns the state of some of a matcher's windows, which stay where they are.
func SaveWindows(plan *rule.Plan, m match.Matcher, parts Parts) []byte {
	var body []byte
	for partition, chosen := range parts {
		summary, open := m.Summary(partition)
		if !open {
			continue
		}
		// Growing a long body by append's small steps would copy it five times over. Saved windows take about an eighth of their memory.
		if likely := int(summary.Bytes/8) + 256; chosen == nil && cap(body)-len(body) < likely {
			body = slices.Grow(body, max(len(body), likely))
		}
		if longer, windows, _ := m.Save(AppendKey(body, m.Key(partition)), partition, chosen); windows > 0 {
			body = longer
		}
	}
	return Seal(Matcher, plan, body)
}

// LoadWindows puts saved windows beside a matcher's own, unless its memory would
// pass limit. partitionOf gives the ID that a key has here, and whether it has one.
// After an error the matcher is of no further use.
func LoadWindows(plan *rule.Plan, m match.Matcher, saved string, limit int64, partitionOf func(key []event.Value) (uint32, bool)) error {
	key := make([]event.Value, len(plan.Intake.Keys))
	return Open(Matcher, plan, saved, func(body *pack.Cursor) {
		for body.Rest != "" {
			if ReadKey(body, key); body.Err != nil {
				return
			}
			partition, known := partitionOf(key)
			if !known {
				body.Fail(errors.New("it has windows of a key that has none"))
			} else if m.Load(partition, body); m.Memory() > limit {
				body.Fail(TooLarge(limit))
			}
		}
	})
}
