package pack

import "fmt"

// Cursor reads values of known types in turn. After the first error every
// read gives zero, so a caller checks Err once a row.
type Cursor struct {
	Rest string // what is still unread
	Err  error
}

// Int reads an integer.
func (c *Cursor) Int() int64 { return int64(c.expect(Int, "an integer")) }

// Array reads the head of an array, and returns its number of items.
func (c *Cursor) Array() int { return int(c.expect(Array, "an array")) }

// Map reads the head of a map, and returns its number of pairs.
func (c *Cursor) Map() int { return int(c.expect(Map, "a map")) }

// Text reads a string.
func (c *Cursor) Text() string { return c.take(int(c.expect(Text, "text"))) }

// Bytes reads binary data.
func (c *Cursor) Bytes() string { return c.take(int(c.expect(Bytes, "bytes"))) }

// Raw checks the next value, and returns it still encoded.
func (c *Cursor) Raw() string {
	end, err := Skip(c.Rest, 0)
	if err != nil {
		c.Fail(err)
		return ""
	}
	return c.take(end)
}

// Fail ends the reading with err, unless an earlier error has.
func (c *Cursor) Fail(err error) {
	if c.Err == nil {
		c.Err = err
	}
	c.Rest = ""
}

// Finish returns the first error, or one for bytes that are left over.
func (c *Cursor) Finish() error {
	if c.Err == nil && c.Rest != "" {
		return fmt.Errorf("%d bytes follow the frame's value", len(c.Rest))
	}
	return c.Err
}

func (c *Cursor) take(n int) string {
	s := c.Rest[:n]
	c.Rest = c.Rest[n:]
	return s
}

func (c *Cursor) expect(want Type, name string) uint64 {
	t, bits, next, err := Token(c.Rest, 0)
	if err == nil && t != want {
		err = fmt.Errorf("expected %s, found msgpack code 0x%02x", name, c.Rest[0])
	}
	if err != nil {
		c.Fail(err)
		return 0
	}
	c.Rest = c.Rest[next:]
	return bits
}
