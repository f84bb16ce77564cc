package pack

import (
	"errors"
	"slices"
)

// A row is an array that starts with a few integers, its head. Events, a
// lane's rows and results are all rows, so these two functions are a
// pipeline's inner loops.

// AppendRow appends the start of a row: its head, to be followed by so many values.
func AppendRow(b []byte, values int, head ...int64) []byte {
	b = AppendArray(b, len(head)+values)
	at := len(b)
	b = slices.Grow(b, MaxInt*len(head))[:at+MaxInt*len(head)]
	for _, v := range head {
		if uint64(v) < 0x80 {
			b[at] = byte(v)
			at++
		} else {
			at += PutInt(b[at:], v)
		}
	}
	return b[:at]
}

var errHead = errors.New("it is too short")

// Row reads the start of a row into head, and returns how many values follow.
func (c *Cursor) Row(head []int64) (values int) {
	s, at, read := c.Rest, 1, 0
	if len(s) <= 16+5*len(head) || s[0]&0xf0 != 0x90 {
		values = c.Array() - len(head)
	} else {
		values = int(s[0]&0x0f) - len(head)
	short:
		for ; read < len(head); read++ {
			switch code := s[at]; {
			case code < 0x80 || code >= 0xe0:
				head[read] = int64(int8(code))
				at++
			case code == 0xce:
				head[read] = int64(Uint32(s[at+1:]))
				at += 5
			case code == 0xcd:
				head[read] = int64(s[at+1])<<8 | int64(s[at+2])
				at += 3
			case code == 0xcc:
				head[read] = int64(s[at+1])
				at += 2
			default:
				break short
			}
		}
		c.Rest = s[at:]
	}
	if values < 0 {
		c.Fail(errHead)
	}
	for ; read < len(head); read++ {
		head[read] = c.Int()
	}
	return values
}
