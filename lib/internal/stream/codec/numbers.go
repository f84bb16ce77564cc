package codec

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/cep/cep/lib/internal/pack"
)

// A list of numbers is the least of them in 8 bytes, and then how far each lies
// above that, in as few bytes as the largest needs. All are big-endian.

var errNumbers = errors.New("a list of numbers has the wrong length")

func appendNumbers(b []byte, numbers []uint64) []byte {
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for _, n := range numbers {
		low, high = min(low, int64(n)), max(high, int64(n))
	}
	width := (bits.Len64(uint64(high-low)) + 7) / 8
	b = binary.BigEndian.AppendUint32(append(b, 0xc6), uint32(8+width*len(numbers)))
	b = binary.BigEndian.AppendUint64(b, uint64(low))
	if width == 0 {
		return b
	}
	at := len(b)
	b = slices.Grow(b, width*len(numbers)+8)
	room, shift := b[:cap(b)], uint(64-8*width)&63
	for _, n := range numbers {
		binary.BigEndian.PutUint64(room[at:], (n-uint64(low))<<shift)
		at += width
	}
	return b[:at]
}

// readNumbers fills numbers, of which there must be some, from the next list.
func readNumbers[T ~uint8 | ~int64 | ~uint64](c *pack.Cursor, numbers []T) {
	data := c.Bytes()
	width := (len(data) - 8) / len(numbers)
	if len(data) < 8 || width > 8 || len(data) != 8+width*len(numbers) {
		c.Fail(errNumbers)
		return
	}
	low, mask := pack.Uint64(data), uint64(1)<<(8*width)-1
	for i := range numbers {
		// The eight bytes that end with a number are always there, thanks to the least.
		numbers[i] = T(low + pack.Uint64(data[width*(i+1):])&mask)
	}
}
