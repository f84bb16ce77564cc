package decode

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/pack"
	"github.com/cep/cep/lib/internal/stream/render"
)

// maxFields bounds a record, whose values take 32 bytes each however short they are.
const maxFields = 1 << 16

var (
	errWide   = fmt.Errorf("the record has more than %d fields", maxFields)
	errNoTime = errors.New("the time is empty")
)

// records makes events of the single records of one input.
type records struct {
	options *Options
	source  string
	state   *State
	clock   clock

	layouts     map[string]*layout
	layoutBytes int
	last        *layout
	key         []byte
	typesUsed   map[string]bool

	names    []string
	cells    []string        // the text of the record's fields, if it is no JSON
	tree     *fastjson.Value // the record, if it is
	json     JSON
	embedded JSON          // for --type FIELD=json
	values   []event.Value // those of the record come last
}

func (r *records) start(source string, o *Options, state *State, ahead func() string) {
	*r = records{options: o, source: source, state: state, typesUsed: map[string]bool{}}
	r.clock = clock{Options: o, state: &state.Clock, ahead: ahead}
	r.json.repair = true
}

// grow adds room for a record's values.
func (r *records) grow(n int) []event.Value {
	start := len(r.values)
	r.values = slices.Grow(r.values, n)[:start+n]
	return r.values[start : start+n : start+n]
}

// parse fills in e's shape and values from a record in that format. It returns
// their layout, or nil for a record that is no event and no error, such as an empty row.
func (r *records) parse(format, record string, e *event.Event) (l *layout, err error) {
	r.cells, r.tree = r.cells[:0], nil
	switch format {
	case CSV:
		l, err = r.splitRow(record)
	case JSONLines, JSONArray:
		return r.parseObject(record, e)
	case Logfmt:
		l, err = r.splitLogfmt(record)
	case Syslog:
		l, err = r.splitSyslog(record)
	case Combined:
		l, err = r.splitCombined(record)
	case Log:
		l, err = r.splitLog(record)
	case regex:
		l, err = r.splitByPattern(record)
	}
	if l == nil {
		return nil, err
	}
	e.Shape, e.Values = l.shape, r.grow(len(r.cells))
	for i, text := range r.cells {
		if n, ok := integer(text); ok && l.kinds[i] == guessed {
			e.Values[i] = event.Int(n)
		} else if e.Values[i], err = r.cell(text, i, l.kinds[i]); err != nil {
			return nil, inField(l.shape.Names[i], err)
		}
	}
	return l, nil
}

func inField(name string, err error) error { return fmt.Errorf("field %.40q: %w", name, err) }

func (r *records) parseObject(record string, e *event.Event) (l *layout, err error) {
	if l = r.last; l != nil && l.flat {
		if e.Shape, e.Values = l.shape, r.grow(len(l.kinds)); r.parseFlat(record, e.Values) {
			return l, nil
		}
		r.values = r.values[:len(r.values)-len(e.Values)]
	}
	if r.tree, err = r.json.parse(record); err != nil {
		return nil, err
	}
	members, err := r.tree.Object()
	if err != nil {
		return nil, fmt.Errorf("the record is a JSON %s, and an event must be an object", r.tree.Type())
	} else if members.Len() > maxFields {
		return nil, errWide
	}
	r.names, e.Values = r.names[:0], r.grow(members.Len())
	members.Visit(func(name []byte, member *fastjson.Value) {
		i := len(r.names)
		if r.last != nil && i < len(r.last.kinds) && r.last.shape.Names[i] == string(name) {
			r.names = append(r.names, r.last.shape.Names[i])
		} else {
			r.names = append(r.names, r.json.keepText(name))
		}
		if err == nil {
			e.Values[i], err = r.json.convert(member, pack.MaxDepth-1)
		}
	})
	if err != nil {
		return nil, err
	}
	l = r.layoutOf(r.names)
	e.Shape = l.shape
	return l, r.retype(l, e.Values)
}

// retype applies --type to values that came with types of their own.
func (r *records) retype(l *layout, values []event.Value) (err error) {
	for i := 0; l.typed && i < len(values); i++ {
		if l.kinds[i] == guessed || values[i].IsNull() {
			continue
		}
		if values[i], err = r.cell(r.spelling(fieldPath{index: i}, values), i, l.kinds[i]); err != nil {
			return inField(l.shape.Names[i], err)
		}
	}
	return nil
}

// spelling returns a field of the record as text. A float has the digits that it was written with.
func (r *records) spelling(p fieldPath, values []event.Value) string {
	switch v := p.follow(values); {
	case v.Kind() == event.KindText:
		return v.Text()
	case v.Kind() == event.KindFloat && r.tree != nil:
		tree := r.tree.Get(r.last.shape.Names[p.index])
		for _, step := range p.nested {
			tree = tree.Get(step)
		}
		if tree != nil {
			return tree.String()
		}
	case v.Kind() == event.KindFloat && len(r.cells) > 0 && len(p.nested) == 0:
		plain, _ := r.plain(r.cells[p.index], p.index)
		return plain
	}
	return string(render.AppendText(nil, p.follow(values), nil))
}

// stamp sets the time of an event that was just parsed.
func (r *records) stamp(l *layout, e *event.Event) error {
	// Most times are whole numbers.
	if uint(l.whole) < uint(len(e.Values)) && e.Values[l.whole].Kind() == event.KindInt {
		if nanos, ok := r.clock.scale(e.Values[l.whole].Int()); ok {
			e.Time, r.state.Clock.Last = nanos, nanos/int64(time.Second)
			r.state.Events++
			return nil
		}
	}
	return r.stampAny(l, e)
}

func (r *records) stampAny(l *layout, e *event.Event) (err error) {
	switch o := r.options; {
	case o.NoTime:
		e.Time = int64(r.state.Events+1) * int64(time.Second)
	case o.ArrivalTime: // the caller knows best when that is
	case l.time == nil:
		return l.noTime
	default:
		if e.Time, err = r.readTime(l, e.Values); err != nil {
			return inField(l.shape.Names[l.time[0].index], err)
		}
		r.state.Clock.Last = e.Time / int64(time.Second)
	}
	r.state.Events++
	return nil
}

func (r *records) readTime(l *layout, values []event.Value) (int64, error) {
	switch v := l.time[0].follow(values); {
	case v.IsNull() && r.options.Live && r.state.Format == Syslog:
		return r.options.Now().UnixNano(), nil // the protocol leaves this to the receiver
	case v.IsNull():
		return 0, errNoTime
	case len(l.time) == 2:
		return r.clock.read(r.spelling(l.time[0], values) + " " + r.spelling(l.time[1], values))
	case v.Kind() == event.KindTime:
		return v.Int(), nil
	}
	return r.clock.read(strings.TrimSpace(r.spelling(l.time[0], values)))
}

// unusedType returns a field that --type names and that no record has had, or "".
func (r *records) unusedType() string {
	for _, spec := range r.options.Types {
		if name := spec[:strings.LastIndexByte(spec, '=')]; !r.typesUsed[strings.ToLower(name)] {
			return name
		}
	}
	return ""
}
