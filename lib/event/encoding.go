package event

import (
	"strconv"

	"github.com/cep/cep/lib/internal/pack"
)

// Append appends each value to b as msgpack.
func Append(b []byte, values ...Value) []byte {
	for i := range values {
		switch v := &values[i]; v.kind {
		case KindInt:
			b = pack.AppendInt(b, int64(v.bits))
		case KindText:
			b = pack.AppendText(b, v.data)
		case KindFloat:
			b = pack.AppendFloat(b, v.Float())
		case KindNull:
			b = pack.AppendNil(b)
		case KindBool:
			b = pack.AppendBool(b, v.Bool())
		case KindBytes:
			b = pack.AppendBytes(b, v.data)
		case KindTime:
			b = pack.AppendTime(b, v.Int())
		case KindDuration:
			b = pack.AppendDuration(b, v.Int())
		default:
			b = append(b, v.data...)
		}
	}
	return b
}

// Decode fills values from the msgpack values at the start of data, and
// returns the rest of data. The values share data's memory. An integer too
// large for an int64 becomes its decimal text, so that no digit is lost.
func Decode(values []Value, data string) (rest string, err error) {
	for i := range values {
		v := &values[i]
		if len(data) < 5 {
			if data, err = v.decode(data); err != nil {
				return "", err
			}
			continue
		}
		// Small numbers and short text are nearly all that real streams hold.
		switch code := data[0]; {
		case code < 0x80:
			*v, data = Value{kind: KindInt, bits: uint64(code)}, data[1:]
		case code == 0xce:
			*v, data = Value{kind: KindInt, bits: uint64(pack.Uint32(data[1:]))}, data[5:]
		case code == 0xcd:
			*v, data = Value{kind: KindInt, bits: uint64(data[1])<<8 | uint64(data[2])}, data[3:]
		case code == 0xcc:
			*v, data = Value{kind: KindInt, bits: uint64(data[1])}, data[2:]
		case code&0xe0 == 0xa0 && int(code&0x1f) < len(data):
			end := 1 + int(code&0x1f)
			*v, data = Value{kind: KindText, data: data[1:end]}, data[end:]
		default:
			if data, err = v.decode(data); err != nil {
				return "", err
			}
		}
	}
	return data, nil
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
