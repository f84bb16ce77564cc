package window

import (
	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/rule"
)

// stage is a rule.Stage for the events of one shape.
type stage struct {
	rule.Stage
	copies []copied
	others []rule.Load // the fields that are nested, missing, or _source
	plain  bool        // the copies are all that there is to do
}

// copied is a slot that is one of the event's own values.
type copied struct {
	slot   *event.Value
	column int
}

// bind fits the stages to the shape of the event on offer.
func (t *tracker) bind() {
	t.bound = t.finder.fields.now
	for _, s := range [...]*stage{&t.filter, &t.test, &t.send} {
		s.copies, s.others = s.copies[:0], s.others[:0]
		for _, l := range s.Loads {
			if column := t.bound.columns[l.Field.Index]; column >= 0 {
				s.copies = append(s.copies, copied{&t.row.Values[l.Slot], int(column)})
			} else {
				s.others = append(s.others, l)
			}
		}
		s.plain = len(s.others)+len(s.Lets) == 0
	}
}

func (t *tracker) fill(e *event.Event, s *stage) {
	values := e.Values
	for _, c := range s.copies {
		*c.slot = values[c.column]
	}
	if !s.plain {
		t.derive(e, s)
	}
}

func (t *tracker) derive(e *event.Event, s *stage) {
	for _, l := range s.others {
		t.row.Values[l.Slot] = t.finder.fields.reach(e, l.Field.Index)
	}
	for _, let := range s.Lets {
		t.row.Values[let.Slot] = let.Value(&t.env)
	}
}
