package merger

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cep/cep/lib/internal/engine/match"
)

// memory estimates the bytes that the merger holds.
func (m *Merger) memory() int64 {
	total := m.pending.bytes + m.pending.lent.Bytes()
	for _, s := range m.selectors {
		total += s.Memory()
	}
	return total
}

// checkMemory blames whatever holds most.
func (m *Merger) checkMemory() error {
	if m.memory() <= m.config.Memory {
		return nil
	}
	heaviest := slices.MaxFunc(m.selectors, func(a, b match.Selector) int { return cmp.Compare(a.Memory(), b.Memory()) })
	var what, advice string
	switch lent := m.pending.lent.Bytes(); {
	case heaviest.Memory() > max(m.pending.bytes, lent):
		what, advice = heaviest.Burden()
		what = "rule " + m.plans[slices.Index(m.selectors, heaviest)].Name + ": " + what
	case lent > m.pending.bytes:
		what, advice = "the rows of long matches, which each instance sends for the merger to measure,", "bound those matches with a shorter WITHIN"
	default:
		what, advice = m.pendingBurden()
	}
	return fmt.Errorf("%s have outgrown --memory (%d bytes); raise it, or %s", what, m.config.Memory, advice)
}

// pendingBurden tells the two reasons for which results pile up. An instance reports its progress after
// every frame or so, but only between events. So either one event has decided many results, perhaps
// through the deadlines that it passed, or the results of many events wait for another instance.
func (m *Merger) pendingBurden() (what, advice string) {
	type source struct {
		rule int
		seq  uint64
	}
	var most source
	sizes := map[source]int64{}
	for _, f := range m.pending.frames {
		s := source{f.Rule, f.At.Seq}
		if sizes[s] += f.size; sizes[s] > sizes[most] {
			most = s
		}
	}
	const share = 4
	if sizes[most] < m.pending.bytes/share/int64(len(m.plans)) || most.rule >= len(m.plans) {
		return "the results that wait for a slower instance", "use one instance"
	}
	by := fmt.Sprint("event ", most.seq, " decides")
	if most.seq == 0 {
		by = "deadlines decide"
	} else if most.seq == match.AtEnd.Seq {
		by = "the end of input decides"
	}
	return fmt.Sprintf("rule %s: the results that %s at once", m.plans[most.rule].Name, by), "have fewer windows open, with a shorter WITHIN or stricter conditions"
}
