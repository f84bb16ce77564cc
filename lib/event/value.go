package event

import (
	"iter"
	"math"
	"strings"
	"time"

	"github.com/cep/cep/lib/internal/pack"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds of value.
const (
	KindNull Kind = iota
	KindBool
	KindInt
	KindFloat
	KindText
	KindBytes
	KindTime
	KindDuration
	KindArray
	KindObject
)

var kindNames = [...]string{"null", "boolean", "integer", "float", "text", "bytes", "time", "duration", "array", "object"}

func (k Kind) String() string { return kindNames[k] }

// Value is one immutable field value. The zero Value is NULL. Values are
// equal under == when they have the same kind and the same bits.
type Value struct {
	kind Kind
	bits uint64
	data string // text, bytes, or an array or object as checked msgpack
}

// Bool returns a boolean value.
func Bool(v bool) Value {
	if v {
		return Value{kind: KindBool, bits: 1}
	}
	return Value{kind: KindBool}
}

// Int returns an integer value.
func Int(v int64) Value { return Value{kind: KindInt, bits: uint64(v)} }

// Float returns a floating-point value.
func Float(v float64) Value { return Value{kind: KindFloat, bits: math.Float64bits(v)} }

// Text returns a text value.
func Text(v string) Value { return Value{kind: KindText, data: v} }

// Bytes returns a binary value that holds a copy of v.
func Bytes(v []byte) Value { return Value{kind: KindBytes, data: string(v)} }

// Time returns the time that is so many nanoseconds after 1970.
func Time(nanos int64) Value { return Value{kind: KindTime, bits: uint64(nanos)} }

// Duration returns a span of time.
func Duration(d time.Duration) Value { return Value{kind: KindDuration, bits: uint64(d)} }

// Array returns a list. Streams refuse values nested more than 64 deep.
func Array(items ...Value) Value {
	return Value{kind: KindArray, data: string(Append(pack.AppendArray(nil, len(items)), items...))}
}

// Object returns a record with one of values for each of names.
func Object(names []string, values []Value) Value {
	b := pack.AppendMap(nil, len(names))
	for i, name := range names {
		b = Append(pack.AppendText(b, name), values[i])
	}
	return Value{kind: KindObject, data: string(b)}
}

// Kind returns the value's type. The accessors below mean nothing for another kind.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether the value is NULL.
func (v Value) IsNull() bool { return v.kind == KindNull }

// Bool returns a boolean.
func (v Value) Bool() bool { return v.bits != 0 }

// Int returns an integer, or the nanoseconds of a time or a duration.
func (v Value) Int() int64 { return int64(v.bits) }

// Float returns a float.
func (v Value) Float() float64 { return math.Float64frombits(v.bits) }

// Text returns text or bytes, or the msgpack of an array or object.
func (v Value) Text() string { return v.data }

// Items ranges over an array.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.kind != KindArray {
			return
		}
		_, n, at, _ := pack.Token(v.data, 0)
		var item [1]Value
		for rest := v.data[at:]; n > 0; n-- {
			if rest, _ = Decode(item[:], rest); !yield(item[0]) {
				return
			}
		}
	}
}

// Members ranges over an object's names and values, in their order.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.kind != KindObject {
			return
		}
		_, n, at, _ := pack.Token(v.data, 0)
		var pair [2]Value
		for rest := v.data[at:]; n > 0; n-- {
			if rest, _ = Decode(pair[:], rest); !yield(pair[0].data, pair[1]) {
				return
			}
		}
	}
}

// Clone returns a copy that shares no memory. A value read from a stream
// keeps its whole frame alive, so clone those that are kept for long.
func (v Value) Clone() Value {
	v.data = strings.Clone(v.data)
	return v
}
