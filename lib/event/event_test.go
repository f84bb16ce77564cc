package event_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/cep/cep/lib/event"
)

func TestEncodingAgreesWithTheLibrary(t *testing.T) {
	long := strings.Repeat("é", 40_000)
	for _, c := range []struct {
		value event.Value
		plain any
	}{
		{event.Value{}, nil},
		{event.Bool(true), true},
		{event.Int(5), int8(5)},
		{event.Int(200), uint8(200)},
		{event.Int(1<<16 - 1), uint16(1<<16 - 1)},
		{event.Int(1 << 16), uint32(1 << 16)},
		{event.Int(1<<32 - 1), uint32(1<<32 - 1)},
		{event.Int(1 << 32), uint64(1 << 32)},
		{event.Int(math.MinInt64), int64(math.MinInt64)},
		{event.Float(-0.1), -0.1},
		{event.Text(""), ""},
		{event.Text(long[:14]), long[:14]},
		{event.Text(long[:30] + "x"), long[:30] + "x"},
		{event.Text(long[:32]), long[:32]},
		{event.Text(long), long},
		{event.Bytes([]byte{0, 255}), []byte{0, 255}},
		{event.Time(-1), time.Unix(0, -1)},
		{event.Time(1e18 + 1), time.Unix(1e9, 1)},
		{event.Array(event.Text("a"), event.Array()), []any{"a", []any{}}},
		{event.Object([]string{"k"}, []event.Value{event.Float(1.5)}), map[string]any{"k": 1.5}},
	} {
		// Both directions have a fast path, which needs room to spare.
		for _, spare := range []int{0, 64} {
			var plain any
			if err := msgpack.Unmarshal(event.Append(make([]byte, 0, spare), c.value), &plain); err != nil || !reflect.DeepEqual(plain, c.plain) {
				t.Errorf("the library reads %v as %.40v, %v", c.value.Kind(), plain, err)
			}
			data, _ := msgpack.Marshal(c.plain)
			got, after := make([]event.Value, 1), strings.Repeat("x", spare)
			if rest, err := event.Decode(got, string(data)+after); err != nil || rest != after || got[0] != c.value {
				t.Errorf("the library's %.40v reads as %.40v, %v", c.plain, got[0], err)
			}
		}
	}
}

func TestDecodeKeepsEveryDigit(t *testing.T) {
	got := make([]event.Value, 2)
	data, _ := msgpack.Marshal(uint64(math.MaxUint64))
	_, err := event.Decode(got, string(event.Append(data, event.Duration(-time.Nanosecond)))+strings.Repeat("x", 64))
	if want := []event.Value{event.Text("18446744073709551615"), event.Duration(-1)}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func Example() {
	e := event.Event{
		Time:  time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC).UnixNano(),
		Shape: &event.Shape{Names: []string{"sensor", "readings"}},
		Values: []event.Value{
			event.Text("boiler"),
			event.Array(event.Float(71.5), event.Float(72)),
		},
	}
	for reading := range e.Get("readings").Items() {
		fmt.Println(e.Get("sensor").Text(), reading.Float())
	}
	fmt.Println(e.Get("pressure").IsNull())
	// Output:
	// boiler 71.5
	// boiler 72
	// true
}

func ExampleValue_Members() {
	v := event.Object([]string{"ip", "port"}, []event.Value{event.Text("192.0.2.1"), event.Int(22)})
	for name, member := range v.Members() {
		fmt.Println(name, member.Kind())
	}
	// Output:
	// ip text
	// port integer
}
