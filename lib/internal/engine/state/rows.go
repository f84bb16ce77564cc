package state

import (
	"errors"
	"fmt"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/pack"
)

// A saved row is [seq, time, satisfies, values…], with seq and time as
// differences from the row before it in its list.
const rowHead = 3

// AppendRow appends a row to a list whose last row is at before, or to an empty one if that is zero.
func AppendRow(b []byte, row *expr.Row, before event.Point) []byte {
	b = pack.AppendRow(b, len(row.Values), int64(row.Seq-before.Seq), row.Time-before.Time, int64(row.Satisfies))
	return event.Append(b, row.Values...)
}

// ReadRow reads what AppendRow wrote. It fills row.Values, which must have the rule's
// width, with values that share no memory with the cursor. The rows of a list must rise.
func ReadRow(c *pack.Cursor, row *expr.Row, before event.Point) {
	var head [rowHead]int64
	width := c.Row(head[:])
	row.Seq, row.Time, row.Satisfies = before.Seq+uint64(head[0]), before.Time+head[1], uint64(head[2])
	switch {
	case width != len(row.Values):
		c.Fail(fmt.Errorf("a row has %d values, and its rule needs %d", width, len(row.Values)))
	case row.Seq <= before.Seq || row.Seq >= match.AtEnd.Seq || before.Seq > 0 && row.Time < before.Time:
		c.Fail(errors.New("its rows are out of order"))
	default:
		ReadValues(c, row.Values)
	}
}

// ReadValues fills values with the cursor's next ones, and shares no memory with it.
func ReadValues(c *pack.Cursor, values []event.Value) {
	var err error
	if c.Rest, err = event.Decode(values, c.Rest); err != nil {
		c.Fail(err)
	}
	for i := range values {
		values[i] = values[i].Clone()
	}
}

// AppendKey appends a partition's key, as an array of its values.
func AppendKey(b []byte, key []event.Value) []byte {
	return event.Append(pack.AppendArray(b, len(key)), key...)
}

// ReadKey reads what AppendKey wrote into key, which must have the length of the rule's keys.
func ReadKey(c *pack.Cursor, key []event.Value) {
	if n := c.Array(); n != len(key) {
		c.Fail(fmt.Errorf("a key has %d values, and its rule's have %d", n, len(key)))
	}
	ReadValues(c, key)
}
