package pack

import "errors"

// A row is an array that starts with a few integers, its head. Events, a
// lane's rows and results are all rows, so these two functions are a
// pipeline's inner loops.

// maxHead is the most integers that a head has.
const maxHead = 6

// headRoom is enough bytes for an array's header and the longest head. It is a power of two
// plus the size of one integer, so that masking an index lets the compiler drop its bounds check.
const (
	headMask = 63
	headRoom = headMask + 1 + MaxInt
)

// AppendRow appends the start of a row: its head, to be followed by so many values.
func AppendRow(b []byte, values int, head ...int64) []byte {
	items := len(head) + values
	if items >= 16 || len(head) > maxHead || cap(b)-len(b) < headRoom {
		return appendLongRow(b, items, head)
	}
	room, at := (*[headRoom]byte)(b[len(b):cap(b)]), 1
	room[0] = 0x90 | byte(items)
	for _, v := range head {
		if at &= headMask; uint64(v) < 0x80 {
			room[at] = byte(v)
			at++
		} else if out := (*[MaxInt]byte)(room[at:]); IsUint32(v) {
			at += PutUint32(out, v)
		} else {
			at += PutInt(out, v)
		}
	}
	return b[:len(b)+at]
}

func appendLongRow(b []byte, items int, head []int64) []byte {
	b = AppendArray(b, items)
	for _, v := range head {
		b = AppendInt(b, v)
	}
	return b
}

// Row reads the start of a row into head, and returns how many values follow.
func (c *Cursor) Row(head []int64) (values int) {
	s := c.Rest
	if len(s) < headRoom || len(head) > maxHead {
		return c.anyRow(head)
	}
	if values = int(s[0]) - 0x90 - len(head); values < 0 || s[0] > 0x9f {
		return c.anyRow(head)
	}
	at := 1
	for i := range head {
		at &= headMask
		switch code := s[at]; {
		case int8(code) >= -32:
			head[i], at = int64(int8(code)), at+1
		case code == 0xce:
			head[i], at = int64(uint32(s[at+1])<<24|uint32(s[at+2])<<16|uint32(s[at+3])<<8|uint32(s[at+4])), at+5
		case code == 0xcd:
			head[i], at = int64(s[at+1])<<8|int64(s[at+2]), at+3
		case code == 0xcc:
			head[i], at = int64(s[at+1]), at+2
		case code == 0xd1:
			head[i], at = int64(int16(s[at+1])<<8|int16(s[at+2])), at+3
		case code == 0xd0:
			head[i], at = int64(int8(s[at+1])), at+2
		default:
			return c.anyRow(head)
		}
	}
	c.Rest = s[at&headMask:]
	return values
}

var errHead = errors.New("it is too short")

func (c *Cursor) anyRow(head []int64) (values int) {
	if values = c.Array() - len(head); values < 0 {
		c.Fail(errHead)
	}
	for i := range head {
		head[i] = c.Int()
	}
	return values
}
