package event

import (
	"encoding/binary"
	"strconv"

	"github.com/cep/cep/lib/internal/pack"
)

// Append appends each value to b as msgpack. It may overwrite b's spare capacity.
func Append(b []byte, values ...Value) []byte {
	// Numbers and short text are nearly all that real streams hold, and skip the checks of append.
	const short = 16
	for i := range values {
		if cap(b)-len(b) < short {
			return appendEach(b, values[i:])
		}
		v, room, size := &values[i], (*[short]byte)(b[len(b):cap(b)]), 1
		switch number := (*[pack.MaxInt]byte)(room[:]); {
		case v.kind == KindInt && pack.IsUint32(int64(v.bits)):
			size = pack.PutUint32(number, int64(v.bits))
		case v.kind == KindInt:
			size = pack.PutInt(number, int64(v.bits))
		case v.kind == KindText && len(v.data) < short:
			text := v.data
			for j := range len(text) {
				room[(1+j)%short] = text[j]
			}
			room[0], size = 0xa0|byte(len(text)), 1+len(text)
		case v.kind == KindNull:
			room[0] = 0xc0
		case v.kind == KindFloat:
			room[0], size = 0xcb, 9
			binary.BigEndian.PutUint64(room[1:], v.bits)
		default:
			b, size = v.append(b), 0
		}
		b = b[:len(b)+size]
	}
	return b
}

func appendEach(b []byte, values []Value) []byte {
	for i := range values {
		b = values[i].append(b)
	}
	return b
}

func (v *Value) append(b []byte) []byte {
	switch v.kind {
	case KindNull:
		return pack.AppendNil(b)
	case KindBool:
		return pack.AppendBool(b, v.Bool())
	case KindInt:
		return pack.AppendInt(b, v.Int())
	case KindFloat:
		return pack.AppendFloat(b, v.Float())
	case KindText:
		return pack.AppendText(b, v.data)
	case KindBytes:
		return pack.AppendBytes(b, v.data)
	case KindTime:
		return pack.AppendTime(b, v.Int())
	case KindDuration:
		return pack.AppendDuration(b, v.Int())
	}
	return append(b, v.data...)
}

// Decode fills values from the msgpack values at the start of data, and
// returns the rest of data. The values share data's memory. An integer too
// large for an int64 becomes its decimal text, so that no digit is lost.
func Decode(values []Value, data string) (rest string, err error) {
	// As in Append, the loop for common values calls nothing, and so keeps its state in registers.
	const window = 33 // the longest with its length in its code, and a byte so that slicing needs no care at the end
	for i := range values {
		if len(data) < window {
			return decodeEach(values[i:], data)
		}
		switch v, code := &values[i], data[0]; {
		case code == 0xce:
			*v, data = Value{kind: KindInt, bits: uint64(pack.Uint32(data[1:]))}, data[5:]
		case code&0xe0 == 0xa0:
			end := 1 + int(code&0x1f)
			*v, data = Value{kind: KindText, data: data[1:end]}, data[end:]
		case code == 0xcd:
			*v, data = Value{kind: KindInt, bits: uint64(uint16(data[1])<<8 | uint16(data[2]))}, data[3:]
		case code == 0xc0:
			*v, data = Value{}, data[1:]
		case code < 0x80 || code == 0xcc:
			at := int(code >> 7)
			*v, data = Value{kind: KindInt, bits: uint64(data[at])}, data[at+1:]
		case code == 0xcb:
			*v, data = Value{kind: KindFloat, bits: pack.Uint64(data[1:])}, data[9:]
		case code == 0xcf && data[1] < 0x80:
			*v, data = Value{kind: KindInt, bits: pack.Uint64(data[1:])}, data[9:]
		case code == 0xd9 && 2+int(data[1]) < len(data):
			end := 2 + int(data[1])
			*v, data = Value{kind: KindText, data: data[2:end]}, data[end:]
		default:
			return decodeEach(values[i:], data)
		}
	}
	return data, nil
}

func decodeEach(values []Value, data string) (rest string, err error) {
	for i := 0; i < len(values) && err == nil; i++ {
		data, err = values[i].decode(data)
	}
	return data, err
}

var kindOf = [...]Kind{
	pack.Nil: KindNull, pack.Bool: KindBool, pack.Int: KindInt, pack.Float: KindFloat,
	pack.Text: KindText, pack.Bytes: KindBytes, pack.Time: KindTime, pack.Duration: KindDuration,
	pack.Array: KindArray, pack.Map: KindObject,
}

func (v *Value) decode(data string) (rest string, err error) {
	t, bits, next, err := pack.Token(data, 0)
	if err != nil {
		return "", err
	}
	switch t {
	case pack.Text, pack.Bytes:
		*v = Value{kind: kindOf[t], data: data[next : next+int(bits)]}
		next += int(bits)
	case pack.Array, pack.Map:
		if next, err = pack.Skip(data, 0); err != nil {
			return "", err
		}
		*v = Value{kind: kindOf[t], data: data[:next]}
	case pack.BigUint:
		*v = Text(strconv.FormatUint(bits, 10))
	default:
		*v = Value{kind: kindOf[t], bits: bits}
	}
	return data[next:], nil
}
