package window

import (
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/pack"
)

// fields finds the fields that rules read in events. Names are matched once for each shape.
type fields struct {
	all      []*rule.Field
	now      *binding // of the event on offer
	bindings map[*event.Shape]*binding
	size     int // of the bindings, and of the shapes that they keep alive
	search   search
}

// maxBoundBytes bounds the bindings. A stream with more shapes is only slower.
const maxBoundBytes = 8 << 20

// binding says where a shape has each field.
type binding struct {
	shape   *event.Shape
	columns []int32 // the index of the value that is the field, or -1
	places  []place // for the others
	unseen  []int   // the nested fields that no event has had yet, and that this shape may have
}

// place is the value in which a field's path goes on, or -1, and the parts that lead there.
type place struct {
	column, used int32
}

func newFields(all []*rule.Field) *fields {
	return &fields{all: all, now: new(binding), bindings: map[*event.Shape]*binding{}, search: newSearch(len(all))}
}

// show makes e the event on offer.
func (f *fields) show(e *event.Event) {
	if e.Shape != f.now.shape || len(f.now.unseen) > 0 {
		f.examine(e)
	}
}

func (f *fields) examine(e *event.Event) {
	if e.Shape != f.now.shape {
		if f.now = f.bindings[e.Shape]; f.now == nil {
			f.now = f.bind(e.Shape)
			f.search.noteEvent(e)
		}
	}
	f.now.unseen = slices.DeleteFunc(f.now.unseen, func(i int) bool {
		return f.search.inside(f.all[i], e, f.now.places[i])
	})
}

func (f *fields) bind(shape *event.Shape) *binding {
	b := &binding{shape: shape, columns: make([]int32, len(f.all)), places: make([]place, len(f.all))}
	for i, field := range f.all {
		at, used := field.Path.Find(shape.Names)
		b.columns[i], b.places[i] = -1, place{int32(at), int32(used)}
		if used == len(field.Path) {
			b.columns[i], f.search.seen[i] = int32(at), true
		} else if at >= 0 {
			b.unseen = append(b.unseen, i)
		}
	}
	size := 200 + 12*len(f.all)
	for _, name := range shape.Names {
		size += 16 + len(name)
	}
	if f.size += size; f.size > maxBoundBytes {
		clear(f.bindings)
		f.size = size
	}
	f.bindings[shape] = b
	return b
}

// value returns a field of the event on offer.
func (f *fields) value(e *event.Event, field int) event.Value {
	if at := f.now.columns[field]; at >= 0 {
		return e.Values[at]
	}
	return f.reach(e, field)
}

// reach is value for a field that is nested, missing, or _source.
func (f *fields) reach(e *event.Event, field int) (v event.Value) {
	if at, path := f.now.places[field], f.all[field].Path; at.column >= 0 {
		v, _ = path[at.used:].Follow(e.Values[at.column])
	} else if len(path) == 0 && e.Shape.Source != "" {
		v = event.Text(e.Shape.Source)
	}
	return v
}

// spelling tells how an event spells the fields that a match shows.
type spelling struct {
	fields []*rule.Field
	plain  string      // the rule's own, as a msgpack array
	value  event.Value // the last event's as an array, or NULL if that is the rule's
	same   *binding    // all events of this shape spell alike
	name   []byte
	list   []byte
}

func newSpelling(fields []*rule.Field) spelling {
	list := pack.AppendArray(nil, len(fields))
	for _, f := range fields {
		list = pack.AppendText(list, f.String())
	}
	return spelling{fields: fields, plain: string(list)}
}

// of returns the event's spelling. That of the event before is still good if b is same.
func (s *spelling) of(e *event.Event, b *binding) event.Value {
	s.same, s.list = b, pack.AppendArray(s.list[:0], len(s.fields))
	for _, f := range s.fields {
		at := b.places[f.Index]
		if at.column < 0 {
			s.list = pack.AppendText(s.list, f.String())
			continue
		}
		s.name = append(s.name[:0], e.Shape.Names[at.column]...)
		if rest := f.Path[at.used:]; len(rest) > 0 {
			s.same, s.name = nil, rest.AppendSpelling(s.name, e.Values[at.column])
		}
		s.list = pack.AppendText(s.list, string(s.name))
	}
	if string(s.list) == s.plain {
		s.value = event.Value{}
	} else if string(s.list) != s.value.Text() {
		var array [1]event.Value
		_, _ = event.Decode(array[:], string(s.list)) // it was made just above
		s.value = array[0]
	}
	return s.value
}
