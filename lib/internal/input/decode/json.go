package decode

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/pack"
)

// maxJSONValues bounds the parser's tree, which takes some 100 bytes a value.
const maxJSONValues = 1 << 18

var errDeep = fmt.Errorf("the JSON is nested more than %d deep", pack.MaxDepth)

// JSON turns JSON texts into values. The zero JSON is ready, and reusing one saves allocation.
type JSON struct {
	parser  fastjson.Parser
	scratch []byte
	number  []byte
	text    strings.Builder // a block that many values share
	repair  bool            // give text that came through escapes the spelling of all other input
}

// Value parses one JSON text. Integers never pass through a float: one too
// large for an int64 becomes its decimal text.
func (j *JSON) Value(text string) (event.Value, error) {
	tree, err := j.parse(text)
	if err != nil {
		return event.Value{}, err
	}
	return j.convert(tree, pack.MaxDepth)
}

func (j *JSON) parse(text string) (*fastjson.Value, error) {
	if len(text) > maxJSONValues {
		if err := checkJSONSize(text); err != nil {
			return nil, err
		}
	}
	tree, err := j.parser.Parse(text)
	if err == nil {
		return tree, nil
	}
	// The library's message repeats itself for each level, and quotes the rest of the text.
	cause, _, _ := strings.Cut(err.Error(), "; unparsed tail")
	if strings.Contains(cause, "too big depth") {
		return nil, errDeep
	}
	for strings.HasPrefix(cause, "cannot parse") && strings.Contains(cause, ": ") {
		_, cause, _ = strings.Cut(cause, ": ")
	}
	return nil, fmt.Errorf("bad JSON: %.80s", cause)
}

func checkJSONSize(text string) error {
	var scan quoteScanner
	values, depth := 0, 0
	for i := range len(text) {
		switch c := text[i]; {
		case !scan.outside(c):
		case c == ',':
			values++
		case c == '[' || c == '{':
			values, depth = values+1, depth+1
		case c == ']' || c == '}':
			depth--
		}
		if depth > pack.MaxDepth {
			return errDeep
		} else if values > maxJSONValues {
			return fmt.Errorf("the JSON holds more than %d values", maxJSONValues)
		}
	}
	return nil
}

// quoteScanner tells structure from quoted strings with backslash escapes, a byte at a time.
type quoteScanner struct{ quoted, escaped bool }

// outside reports whether c, the next byte, is no part of a string.
func (s *quoteScanner) outside(c byte) bool {
	switch {
	case s.escaped:
		s.escaped = false
	case c == '"':
		s.quoted = !s.quoted
	case s.quoted:
		s.escaped = c == '\\'
	default:
		return true
	}
	return false
}

// convert makes a value of a tree that may be depth deep.
func (j *JSON) convert(tree *fastjson.Value, depth int) (event.Value, error) {
	switch tree.Type() {
	case fastjson.TypeNumber:
		j.number = tree.MarshalTo(j.number[:0])
		return jsonNumber(j.keep(j.number))
	case fastjson.TypeString:
		return event.Text(j.keepText(tree.GetStringBytes())), nil
	case fastjson.TypeTrue, fastjson.TypeFalse:
		return event.Bool(tree.GetBool()), nil
	case fastjson.TypeNull:
		return event.Value{}, nil
	}
	j.scratch = j.scratch[:0]
	var value [1]event.Value
	err := j.encode(tree, depth)
	if err == nil {
		_, err = event.Decode(value[:], j.keep(j.scratch))
	}
	return value[0], err
}

// encode appends a tree to j.scratch as msgpack.
func (j *JSON) encode(tree *fastjson.Value, depth int) (err error) {
	switch kind := tree.Type(); {
	case kind == fastjson.TypeString:
		j.scratch = pack.AppendText(j.scratch, j.keepText(tree.GetStringBytes()))
	case kind != fastjson.TypeArray && kind != fastjson.TypeObject:
		var value event.Value
		value, err = j.convert(tree, 0)
		j.scratch = event.Append(j.scratch, value)
	case depth == 0:
		return errDeep
	case kind == fastjson.TypeArray:
		items := tree.GetArray()
		j.scratch = pack.AppendArray(j.scratch, len(items))
		for i := 0; i < len(items) && err == nil; i++ {
			err = j.encode(items[i], depth-1)
		}
	default:
		members := tree.GetObject()
		j.scratch = pack.AppendMap(j.scratch, members.Len())
		members.Visit(func(name []byte, member *fastjson.Value) {
			if err == nil {
				j.scratch = pack.AppendText(j.scratch, j.keepText(name))
				err = j.encode(member, depth-1)
			}
		})
	}
	return err
}

// keep copies b out of memory that will be reused, without an allocation of its own.
func (j *JSON) keep(b []byte) string {
	if j.text.Cap()-j.text.Len() < len(b) {
		j.text.Reset()
		j.text.Grow(max(len(b), 16<<10))
	}
	j.text.Write(b)
	return j.text.String()[j.text.Len()-len(b):]
}

func (j *JSON) keepText(b []byte) string {
	if j.repair {
		return repair(j.keep(b))
	}
	return j.keep(b)
}

// jsonNumber reads what the library took for a number, and has not checked.
// NaN and inf, which some writers give for a missing number, are NULL.
func jsonNumber(text string) (event.Value, error) {
	if n, ok := integer(text); ok {
		return event.Int(n), nil
	}
	if digits(strings.TrimPrefix(text, "-")) {
		return event.Text(text), nil
	}
	f, err := strconv.ParseFloat(text, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return event.Text(text), nil
	case err != nil:
		return event.Value{}, fmt.Errorf("bad JSON: %.40q is not a number", text)
	case math.IsNaN(f) || math.IsInf(f, 0):
		return event.Value{}, nil
	}
	return event.Float(f), nil
}
