package window

import (
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/rule"
)

// maxFieldTests is where prefiltering no longer beats the dispatch.
const maxFieldTests = 12

// fieldTest is a rule.FieldTest, and its column in the shape that was last prefiltered.
type fieldTest struct {
	rule.FieldTest
	column int32
}

// newPrefilter joins the prefilters of all rules, or returns nil if one has none.
func newPrefilter(plans []*rule.Plan) (prefilter []fieldTest) {
	for _, plan := range plans {
		for _, m := range plan.Intake.Prefilter {
			i := slices.IndexFunc(prefilter, func(have fieldTest) bool { return have.Field == m.Field && have.Kind == m.Kind && have.Text == m.Text })
			if i < 0 {
				prefilter = append(prefilter, fieldTest{FieldTest: m})
			} else {
				prefilter[i].UpTo, prefilter[i].From = max(prefilter[i].UpTo, m.UpTo), min(prefilter[i].From, m.From)
			}
		}
		if plan.Intake.Prefilter == nil || len(prefilter) > maxFieldTests {
			return nil
		}
	}
	return prefilter
}

// Skip takes the place of Offer for as many leading events as plainly have no
// use, and returns their number, which may always be 0. It changes no outcome.
func (f *Finder) Skip(events []event.Event) int {
	if f.prefilter == nil { // apart from the rest, so that it is inlined
		return 0
	}
	return f.skip(events)
}

func (f *Finder) skip(events []event.Event) (count int) {
	b := f.fields.now
	if b.shape == nil || len(b.unseen) > 0 {
		return 0
	}
	for i := range f.prefilter {
		m := &f.prefilter[i]
		if m.column = b.columns[m.Field.Index]; m.column < 0 {
			return 0
		}
	}
filtering:
	for ; count < len(events) && events[count].Shape == b.shape; count++ {
		values := events[count].Values
		for i := range f.prefilter {
			if m := &f.prefilter[i]; m.passes(&values[m.column]) {
				break filtering
			}
		}
	}
	f.unswept += count
	return count
}

func (m *fieldTest) passes(v *event.Value) bool {
	switch {
	case v.Kind() != m.Kind:
		return m.Kind != event.KindNull
	case m.Kind == event.KindInt:
		return v.Int() <= m.UpTo || v.Int() >= m.From
	}
	return v.Text() == m.Text
}
