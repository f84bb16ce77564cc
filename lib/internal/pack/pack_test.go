package pack

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
)

func edges() []int64 {
	all := []int64{math.MinInt64, math.MaxInt64}
	for shift := range 63 {
		for _, v := range []int64{1<<shift - 1, 1 << shift, 1<<shift + 1} {
			all = append(all, v, -v)
		}
	}
	return all
}

func TestIntegersAgreeWithTheLibrary(t *testing.T) {
	for _, v := range edges() {
		var want bytes.Buffer
		if err := msgpack.NewEncoder(&want).EncodeInt(v); err != nil {
			t.Fatal(err)
		}
		if got := AppendInt(nil, v); !bytes.Equal(got, want.Bytes()) {
			t.Errorf("%d is % x, want % x", v, got, want.Bytes())
		}
		c := Cursor{Rest: want.String()}
		if got := c.Int(); got != v || c.Finish() != nil {
			t.Errorf("%d reads as %d, %v", v, got, c.Err)
		}
	}
}

func TestRowsReadTheSameAtTheEndOfAFrameAndBefore(t *testing.T) {
	for _, v := range edges() {
		for _, values := range []int{0, 2, 40} {
			for _, padding := range []int{0, 100} {
				want, rest := []int64{v, 1, v}, strings.Repeat("\x01", values+padding)
				c, got := Cursor{Rest: string(AppendRow(make([]byte, 0, padding), values, want...)) + rest}, make([]int64, 3)
				if n := c.Row(got); n != values || !slices.Equal(got, want) || c.Rest != rest || c.Err != nil {
					t.Fatalf("%v and %d values read as %v and %d, %v", want, values, got, n, c.Err)
				}
			}
		}
	}
}

func TestSkipRefuses(t *testing.T) {
	for data, want := range map[string]error{
		"\xdd\xff\xff\xff\xff": ErrShort,
		"\xdf\xff\xff\xff\xff": ErrShort,
		"\xc6\x7f\xff\xff\xff": ErrShort,
		"\xcb\x00":             ErrShort,
		"\x81\x01\x01":         ErrKey,
		strings.Repeat("\x91", MaxDepth+1) + "\x01": ErrDeep,
		strings.Repeat("\x91", MaxDepth) + "\x01":   nil,
	} {
		if _, err := Skip(data, 0); !errors.Is(err, want) {
			t.Errorf("% .8x: got %v, want %v", data, err, want)
		}
	}
}

// Whatever Skip lets through, the library must take, and to the same length.
func FuzzSkip(f *testing.F) {
	f.Add(AppendTime(AppendText(AppendMap(AppendFloat(AppendArray(nil, 2), 1), 1), "k"), -1))
	f.Fuzz(func(t *testing.T, data []byte) {
		end, err := Skip(string(data), 0)
		if err != nil {
			return
		}
		rest := bytes.NewReader(data)
		if err := msgpack.NewDecoder(rest).Skip(); err != nil || len(data)-rest.Len() != end {
			t.Errorf("Skip ends at %d, and the library at %d with %v", end, len(data)-rest.Len(), err)
		}
	})
}
