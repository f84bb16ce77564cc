package window

import (
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/rule"
)

// maxMeshes is where sieving no longer beats the dispatch.
const maxMeshes = 12

// mesh is a rule.Mesh, and its column in the shape that was last sieved.
type mesh struct {
	rule.Mesh
	column int32
}

// newSieve joins the sieves of all rules, or returns nil if one has none.
func newSieve(plans []*rule.Plan) (sieve []mesh) {
	for _, plan := range plans {
		for _, m := range plan.Intake.Sieve {
			i := slices.IndexFunc(sieve, func(have mesh) bool { return have.Field == m.Field && have.Kind == m.Kind && have.Text == m.Text })
			if i < 0 {
				sieve = append(sieve, mesh{Mesh: m})
			} else {
				sieve[i].UpTo, sieve[i].From = max(sieve[i].UpTo, m.UpTo), min(sieve[i].From, m.From)
			}
		}
		if plan.Intake.Sieve == nil || len(sieve) > maxMeshes {
			return nil
		}
	}
	return sieve
}

// Skip takes the place of Offer for as many leading events as plainly have no
// use, and returns their number, which may always be 0. It changes no outcome.
func (f *Finder) Skip(events []event.Event) int {
	if f.sieve == nil { // apart from the rest, so that it is inlined
		return 0
	}
	return f.skip(events)
}

func (f *Finder) skip(events []event.Event) (count int) {
	b := f.fields.now
	if b.shape == nil || len(b.unseen) > 0 {
		return 0
	}
	for i := range f.sieve {
		m := &f.sieve[i]
		if m.column = b.columns[m.Field.Index]; m.column < 0 {
			return 0
		}
	}
sieving:
	for ; count < len(events) && events[count].Shape == b.shape; count++ {
		values := events[count].Values
		for i := range f.sieve {
			if m := &f.sieve[i]; m.passes(&values[m.column]) {
				break sieving
			}
		}
	}
	f.unswept += count
	return count
}

func (m *mesh) passes(v *event.Value) bool {
	switch {
	case v.Kind() != m.Kind:
		return m.Kind != event.KindNull
	case m.Kind == event.KindInt:
		return v.Int() <= m.UpTo || v.Int() >= m.From
	}
	return v.Text() == m.Text
}
