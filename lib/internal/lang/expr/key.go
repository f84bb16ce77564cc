package expr

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/pack"
)

// Key stands for a value in a hash table. Two values that are not NULL have
// the same Key exactly if they are equal under `=`, as 1, 1.0 and '1' are.
// The zero Key is that of NULL.
type Key struct {
	bits uint64
	long string // empty if bits say it all
}

// A short key has its class in the low byte of bits. A long one has its class
// in bits and its bytes in long, or else 64 bits of value and its class in long.
const (
	shortTextKey = 8 // plus the length, up to 7
	shortIntKey  = 16
	longTextKey  = 17
)

var kindTags = [...]string{
	event.KindBool: "\x00b", event.KindInt: "\x00i", event.KindFloat: "\x00f", event.KindTime: "\x00t", event.KindDuration: "\x00d",
}

// KeyOf returns v's key, which shares memory with v if that is long text. It
// allocates only for bytes, arrays and objects.
func KeyOf(v event.Value) Key {
	switch v.Kind() {
	case event.KindInt:
		return intKey(v.Int())
	case event.KindText:
		return textKey(v.Text())
	case event.KindFloat:
		return floatKey(v.Float())
	case event.KindNull:
		return Key{}
	case event.KindBytes:
		return Key{long: "\x00y" + v.Text()}
	case event.KindArray, event.KindObject:
		return nestedKey(v)
	}
	return Key{uint64(v.Int()), kindTags[v.Kind()]}
}

func intKey(i int64) Key {
	if i<<8>>8 == i {
		return Key{bits: uint64(i)<<8 | shortIntKey}
	}
	return Key{uint64(i), kindTags[event.KindInt]}
}

func floatKey(f float64) Key {
	if i, whole := wholeNumber(f); whole {
		return intKey(i)
	} else if math.IsNaN(f) {
		f = math.NaN()
	}
	return Key{math.Float64bits(f), kindTags[event.KindFloat]}
}

func textKey(text string) Key {
	if text != "" && text[0] <= '9' {
		if number, ok := plainNumber(text); ok {
			return KeyOf(number)
		}
		if text[0] == 0 { // would look like a tag
			return Key{long: "\x00s" + text}
		}
	}
	if len(text) > 7 {
		return Key{longTextKey, text}
	}
	bits := uint64(0)
	for i := range len(text) {
		bits = (bits | uint64(text[i])) << 8
	}
	return Key{bits: bits | uint64(shortTextKey+len(text))}
}

// nestedKey ignores the order of an object's members.
func nestedKey(v event.Value) Key {
	b := []byte{0, byte(v.Kind())}
	for item := range v.Items() {
		b = AppendKey(b, item)
	}
	var members []string
	for name, value := range v.Members() {
		members = append(members, string(AppendKey(nil, event.Text(name), value)))
	}
	slices.Sort(members)
	return Key{long: string(b) + strings.Join(members, "")}
}

// Clone returns the same key, sharing no memory with a frame.
func (k Key) Clone() Key { return Key{k.bits, strings.Clone(k.long)} }

// Size returns the bytes that a clone holds beyond the Key itself.
func (k Key) Size() int64 { return int64(len(k.long)) }

// AppendKey appends one key for several values, such as those of a partition.
// NULL is a value like any other here. The bytes are the same in every process.
func AppendKey(b []byte, values ...event.Value) []byte {
	for _, v := range values {
		k := KeyOf(v)
		b = binary.AppendUvarint(binary.AppendUvarint(b, k.bits), uint64(len(k.long)))
		b = append(b, k.long...)
	}
	return b
}

// AppendCanonical appends, as msgpack, the one value that stands for all those with v's Key.
func AppendCanonical(b []byte, v event.Value) []byte {
	switch v.Kind() {
	case event.KindText:
		if text := v.Text(); text != "" && text[0] <= '9' {
			if number, ok := plainNumber(text); ok {
				v = number
			}
		}
	case event.KindFloat:
		if i, whole := wholeNumber(v.Float()); whole {
			v = event.Int(i)
		} else if math.IsNaN(v.Float()) {
			v = event.Float(math.NaN())
		}
	case event.KindArray, event.KindObject:
		return append(b, canonicalNested(v)...)
	}
	return event.Append(b, v)
}

func canonicalNested(v event.Value) []byte {
	var parts []string
	for item := range v.Items() {
		parts = append(parts, string(AppendCanonical(nil, item)))
	}
	head := pack.AppendArray(nil, len(parts))
	if v.Kind() == event.KindObject {
		for name, value := range v.Members() {
			parts = append(parts, string(AppendCanonical(pack.AppendText(nil, name), value)))
		}
		slices.Sort(parts)
		head = pack.AppendMap(nil, len(parts))
	}
	return append(head, strings.Join(parts, "")...)
}
