package event

import (
	"strconv"

	"github.com/cep/cep/lib/internal/pack"
)

// Append appends each value to b as msgpack. It may overwrite b's spare capacity.
func Append(b []byte, values ...Value) []byte {
	// Numbers and short text are nearly all that real streams hold, and skip the checks of append.
	const short = 16
	at := len(b)
	b = b[:cap(b)]
	for i := range values {
		switch v, room := &values[i], b[at:]; {
		case v.kind == KindInt && len(room) >= pack.MaxInt:
			at += pack.PutInt(room, int64(v.bits))
		case v.kind == KindText && len(v.data) < short && len(room) >= short:
			room[0] = 0xa0 | byte(len(v.data))
			for j := range len(v.data) {
				room[1+j] = v.data[j]
			}
			at += 1 + len(v.data)
		default:
			b = v.append(b[:at])
			at, b = len(b), b[:cap(b)]
		}
	}
	return b[:at]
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
	at := 0
	for i := range values {
		v := &values[i]
		if at+5 <= len(data) {
			switch code := data[at]; {
			case code == 0xce:
				*v, at = Value{kind: KindInt, bits: uint64(pack.Uint32(data[at+1 : at+5]))}, at+5
				continue
			case code&0xe0 == 0xa0 && at+int(code&0x1f) < len(data):
				end := at + 1 + int(code&0x1f)
				*v, at = Value{kind: KindText, data: data[at+1 : end]}, end
				continue
			case code == 0xcd:
				*v, at = Value{kind: KindInt, bits: uint64(data[at+1])<<8 | uint64(data[at+2])}, at+3
				continue
			case code < 0x80 || code == 0xcc:
				at += int(code >> 7)
				*v, at = Value{kind: KindInt, bits: uint64(data[at])}, at+1
				continue
			case code == 0xc0:
				*v, at = Value{}, at+1
				continue
			}
		}
		if data, err = v.decode(data[at:]); err != nil {
			return "", err
		}
		at = 0
	}
	return data[at:], nil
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
