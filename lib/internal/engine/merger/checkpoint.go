package merger

import (
	"errors"
	"fmt"

	"github.com/cep/cep/lib/internal/stream/checkpoint"
)

// Checkpoint returns the merger's part of a checkpoint: all but Input and Output.
func (m *Merger) Checkpoint() checkpoint.File {
	f := checkpoint.File{
		Reread: m.restart.Reread, OpenFrom: m.restart.OpenFrom, Counts: m.restart.Counts,
		Rules: m.config.Rules.Digest, Through: m.through, Matches: m.Matches(),
	}
	for _, s := range m.selectors {
		f.State = append(f.State, s.Save())
	}
	return f
}

// Restore makes a new merger go on from a checkpoint. The input may start again
// there or earlier, as openFrom says: results that are already written are dropped.
func (m *Merger) Restore(f *checkpoint.File, openFrom uint64) error {
	if f.Rules != m.config.Rules.Digest {
		return errors.New("it is from other rules; use the same rules, or remove it to start again")
	}
	if len(f.State) != len(m.selectors) || len(f.Matches) != len(m.selectors) {
		return errors.New("damaged checkpoint: it lacks the state of some rule")
	}
	for i, s := range m.selectors {
		if err := s.Load(f.State[i]); err != nil {
			return fmt.Errorf("damaged checkpoint: %w", err)
		}
	}
	if m.through, m.matches = f.Through, f.Matches; openFrom > 0 {
		m.earlier = f.Counts
	}
	m.restart.Reread, m.restart.OpenFrom, m.restart.Counts = f.Reread, f.OpenFrom, f.Counts
	return nil
}

// CanRestart reports whether a checkpoint would name a place in the input, and not just its start.
func (m *Merger) CanRestart() bool { return m.restart.OpenFrom > 0 }
