package sequence

import "github.com/cep/cep/lib/internal/lang/rule"

// Holding describes a window's state, for estimates of its size: how many steps after
// the first keep one row, the bits of those that keep many, and whether each window has runs of its own for those.
func Holding(s *rule.Sequence) (single int, gathers uint64, branches bool) {
	for i, step := range s.Steps {
		last := i == len(s.Steps)-1
		switch {
		case step.Kind == rule.Not, last && step.Kind == rule.Each:
		case step.Kind == rule.Each:
			gathers, branches = gathers|step.Set, branches || sharingOf(s, i) == nil
		case step.Max > 1 && step.Kind != rule.All:
			gathers |= step.Set
		case i > 0:
			single += step.Max
		}
	}
	return single, gathers, branches
}
