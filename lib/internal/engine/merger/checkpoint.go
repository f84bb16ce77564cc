package merger

import (
	"errors"
	"fmt"

	"github.com/cep/cep/lib/internal/engine/state"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/pack"
	"github.com/cep/cep/lib/internal/stream/checkpoint"
)

// The body of a rule's state is its number of matches, the three counts of its selector, and then what that saves.

// Checkpoint returns the merger's part of a checkpoint: all but Input and Output.
func (m *Merger) Checkpoint() checkpoint.File {
	f := checkpoint.File{
		Version: checkpoint.Version, Reread: m.restart.Reread, OpenFrom: m.restart.OpenFrom, Counts: m.restart.Counts,
		Rules: m.config.Rules.Digest, Through: m.through, Merger: map[string][]byte{},
	}
	var body []byte
	for i, plan := range m.plans {
		counts := m.countsOf(i)
		body = body[:0]
		for _, n := range []uint64{m.matches[i], counts.DivisionByZero, counts.Overflow, counts.MixedKinds} {
			body = pack.AppendInt(body, int64(n))
		}
		body = m.selectors[i].Save(body)
		f.Merger[plan.Name] = state.Seal(state.Merger, plan, body)
	}
	return f
}

// Restore makes a new merger go on from a checkpoint. The input may start again
// there or earlier, as openFrom says: results that are already written are dropped.
func (m *Merger) Restore(f *checkpoint.File, openFrom uint64) error {
	if f.Rules != m.config.Rules.Digest {
		return errors.New("it is from other rules; use the same rules, or remove it to start again")
	}
	for i := range m.plans {
		if err := m.restoreRule(f, i); err != nil {
			return err
		}
	}
	if m.through = f.Through; openFrom > 0 {
		m.earlier = f.Counts
	}
	m.restart.Reread, m.restart.OpenFrom, m.restart.Counts = f.Reread, f.OpenFrom, f.Counts
	return nil
}

func (m *Merger) restoreRule(f *checkpoint.File, i int) error {
	plan := m.plans[i]
	saved, found := f.Merger[plan.Name]
	if f.Version == 1 && len(f.State) == len(m.plans) && len(f.Matches) == len(m.plans) {
		const noCounts = "\x00\x00\x00"
		body := append(append(pack.AppendInt(nil, int64(f.Matches[i])), noCounts...), f.State[i]...)
		saved, found = state.Seal(state.Merger, plan, body), true
	}
	if !found {
		return fmt.Errorf("damaged checkpoint: it lacks the state of rule %s", plan.Name)
	}
	return state.Open(state.Merger, plan, string(saved), func(c *pack.Cursor) {
		m.matches[i] = uint64(c.Int())
		m.restored[i] = expr.Counts{DivisionByZero: uint64(c.Int()), Overflow: uint64(c.Int()), MixedKinds: uint64(c.Int())}
		s, room := m.selectors[i], m.config.Memory-m.memory()
		s.Load(c, func() {
			if s.Memory() > room {
				c.Fail(state.TooLarge(m.config.Memory))
			}
		})
	})
}

// CanRestart reports whether a checkpoint would name a place in the input, and not just its start.
func (m *Merger) CanRestart() bool { return m.restart.OpenFrom > 0 }
