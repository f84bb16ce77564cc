package window

import (
	"sync"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/pack"
	"github.com/cep/cep/lib/internal/stream/chunk"
)

// bindings finds the fields that rules read in events. Names are matched once for each shape, for all goroutines.
type bindings struct {
	fields  []*rule.Field
	mutex   sync.Mutex
	byShape map[*event.Shape]*binding
	size    int // of the bindings, and of the shapes that they keep alive
}

// maxBoundBytes bounds the bindings. A stream with more shapes is only slower.
const maxBoundBytes = 8 << 20

// binding says where a shape has each field.
type binding struct {
	columns []int32 // the index of the value that is the field, or -1
	places  []place // for the others
	nested  []int   // the fields that may lie inside the shape's values
	wanted  []bool  // by the shape's names: some field is or lies in that value

	examined bool // the search has had an event of the shape; only the finder's goroutine reads this
}

// place is the value in which a field's path goes on, or -1, and the parts that lead there.
type place struct {
	column, used int32
}

// of appends the binding of each group of a chunk.
func (all *bindings) of(bound []*binding, c *chunk.Chunk) []*binding {
	for i := range c.Groups {
		bound = append(bound, all.ofShape(c.Groups[i].Shape))
	}
	return bound
}

func (all *bindings) ofShape(shape *event.Shape) *binding {
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if b := all.byShape[shape]; b != nil {
		return b
	}
	size := 200 + 12*len(all.fields)
	for _, name := range shape.Names {
		size += 17 + len(name)
	}
	if all.size += size; all.size > maxBoundBytes || all.byShape == nil {
		all.byShape, all.size = map[*event.Shape]*binding{}, size
	}
	all.byShape[shape] = bind(all.fields, shape)
	return all.byShape[shape]
}

func bind(fields []*rule.Field, shape *event.Shape) *binding {
	b := &binding{columns: make([]int32, len(fields)), places: make([]place, len(fields)), wanted: make([]bool, len(shape.Names))}
	for i, field := range fields {
		at, used := field.Path.Find(shape.Names)
		if b.columns[i], b.places[i] = -1, (place{int32(at), int32(used)}); at < 0 {
			continue
		}
		if b.wanted[at] = true; used == len(field.Path) {
			b.columns[i] = int32(at)
		} else {
			b.nested = append(b.nested, i)
		}
	}
	return b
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
