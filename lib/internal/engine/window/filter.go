package window

import (
	"sync"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/stream/chunk"
)

// Filter lets a source drop the events and the fields that a set of rules cannot use. Any number of goroutines may share one.
type Filter struct {
	*classifier
	whole bool
	all   bool      // some rule may use every event
	spare sync.Pool // of *Classified
}

// NewFilter returns a Filter for the stream that o describes. It leaves the check of o.Fields to NewFinder.
func NewFilter(rules *rule.Set, o Options) *Filter {
	o.OpenFrom = 0
	f := &Filter{classifier: newClassifier(rules, o)}
	f.spare.New = func() any { return &Classified{findings: findings{listing: true}} }
	for i, plan := range rules.Plans {
		f.whole = f.whole || plan.Intake.Whole >= 0
		f.all = f.all || f.sleepers[i] || f.layouts[i].everyRow && plan.Intake.Where == nil
		f.layouts[i].carried, f.layouts[i].rowsOnly = nil, true
	}
	return f
}

// Whole reports whether some rule needs whole events, so that every field is wanted.
func (f *Filter) Whole() bool { return f.whole }

// Wanted says which of a shape's fields the rules read, or read into. It is a chunk.Wanted.
func (f *Filter) Wanted(shape *event.Shape) []bool {
	if f.whole {
		return nil
	}
	return f.bindings.ofShape(shape).wanted
}

// Select appends to rows, in order, each event that a rule may use or that adds to a count. It also appends those from which
// a finder learns which fields there are, and the last, which tells the time. Dropping the others changes nothing in a finder.
func (f *Filter) Select(events *chunk.Chunk, rows chunk.Selection) chunk.Selection {
	if events.Len() == 0 || f.all {
		return events.All(rows)
	}
	c := f.spare.Get().(*Classified)
	defer f.spare.Put(c)
	start := len(rows)
	rows = reach(rows, start+events.Len())
	marks := rows[start:]
	for f.begin(c, events); c.to < events.Len(); {
		f.proceed(c)
		for i := range c.hits {
			marks[c.hits[i].row] = 1
		}
		for _, row := range c.counted {
			marks[row] = 1
		}
	}
	for i := range events.Groups {
		f.markTelling(events, &events.Groups[i], c.bound[i], marks)
	}
	marks[len(marks)-1] = 1
	for row, mark := range marks {
		rows[start] = int32(row)
		start += int(mark)
	}
	return rows[:start]
}

// markTelling marks the rows of a group that a search may learn from.
func (f *Filter) markTelling(events *chunk.Chunk, g *chunk.Group, b *binding, marks []int32) {
	marks[g.Rows[0]] = 1
	for _, field := range b.nested {
		at, found := b.places[field], false
		for i, looks := 0, 0; i < len(g.Rows) && !found; i++ {
			var v event.Value
			events.Load(&v, &g.Columns[at.column], i)
			v, lacking := descend(f.rules.Fields[field].Path[at.used:], v)
			if found = lacking == 0; found || v.Kind() == event.KindObject && looks < maxLooks {
				marks[g.Rows[i]], looks = 1, looks+1
			}
		}
	}
}
