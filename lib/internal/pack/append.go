// Package pack reads and writes msgpack without reflection or allocation, for
// the frames that carry events and results. Headers and control messages go
// through vmihailenco/msgpack, which is also this package's test oracle.
package pack

import (
	"encoding/binary"
	"math"
)

// The extension types that streams use.
const (
	TimeExtension     = -1 // msgpack's own timestamp
	DurationExtension = 1  // nanoseconds, as a big-endian int64
)

// AppendNil appends nil.
func AppendNil(b []byte) []byte { return append(b, 0xc0) }

// AppendBool appends a boolean.
func AppendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 0xc3)
	}
	return append(b, 0xc2)
}

// AppendUint appends an unsigned integer in its shortest form.
func AppendUint(b []byte, v uint64) []byte {
	if v < 0x80 {
		return append(b, byte(v))
	}
	return appendWideUint(b, v)
}

func appendWideUint(b []byte, v uint64) []byte {
	switch {
	case v <= math.MaxUint8:
		return append(b, 0xcc, byte(v))
	case v <= math.MaxUint16:
		return append(b, 0xcd, byte(v>>8), byte(v))
	case v <= math.MaxUint32:
		return append(b, 0xce, byte(v>>24), byte(v>>16), byte(v>>8), byte(v))
	}
	return binary.BigEndian.AppendUint64(append(b, 0xcf), v)
}

// AppendInt appends an integer in its shortest form.
func AppendInt(b []byte, v int64) []byte {
	switch {
	case v >= 0x80:
		return appendWideUint(b, uint64(v))
	case v >= -32:
		return append(b, byte(v))
	case v >= math.MinInt8:
		return append(b, 0xd0, byte(v))
	case v >= math.MinInt16:
		return append(b, 0xd1, byte(v>>8), byte(v))
	case v >= math.MinInt32:
		return append(b, 0xd2, byte(v>>24), byte(v>>16), byte(v>>8), byte(v))
	}
	return binary.BigEndian.AppendUint64(append(b, 0xd3), uint64(v))
}

// AppendFloat appends a float64.
func AppendFloat(b []byte, v float64) []byte {
	return binary.BigEndian.AppendUint64(append(b, 0xcb), math.Float64bits(v))
}

// AppendText appends a string.
func AppendText(b []byte, v string) []byte {
	switch {
	case len(v) < 32:
		b = append(b, 0xa0|byte(len(v)))
	case len(v) <= math.MaxUint8:
		b = append(b, 0xd9, byte(len(v)))
	default:
		b = appendLength(b, 0xda, len(v))
	}
	return append(b, v...)
}

// AppendBytes appends binary data.
func AppendBytes[T string | []byte](b []byte, v T) []byte {
	if len(v) <= math.MaxUint8 {
		b = append(b, 0xc4, byte(len(v)))
	} else {
		b = appendLength(b, 0xc5, len(v))
	}
	return append(b, v...)
}

// AppendArray appends the head of an array of n items.
func AppendArray(b []byte, n int) []byte {
	if n < 16 {
		return append(b, 0x90|byte(n))
	}
	return appendLength(b, 0xdc, n)
}

// AppendMap appends the head of a map of n pairs.
func AppendMap(b []byte, n int) []byte {
	if n < 16 {
		return append(b, 0x80|byte(n))
	}
	return appendLength(b, 0xde, n)
}

// appendLength writes code and 16 bits, or the next code and 32 bits.
func appendLength(b []byte, code byte, n int) []byte {
	if n <= math.MaxUint16 {
		return append(b, code, byte(n>>8), byte(n))
	}
	return binary.BigEndian.AppendUint32(append(b, code+1), uint32(n))
}

// AppendTime appends nanoseconds since 1970 as a 96-bit timestamp.
func AppendTime(b []byte, nanos int64) []byte {
	seconds, fraction := nanos/1e9, nanos%1e9
	if fraction < 0 {
		seconds, fraction = seconds-1, fraction+1e9
	}
	b = binary.BigEndian.AppendUint32(append(b, 0xc7, 12, 0xff), uint32(fraction))
	return binary.BigEndian.AppendUint64(b, uint64(seconds))
}

// AppendDuration appends a span of nanoseconds.
func AppendDuration(b []byte, nanos int64) []byte {
	return binary.BigEndian.AppendUint64(append(b, 0xd7, DurationExtension), uint64(nanos))
}
