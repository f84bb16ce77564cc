package window

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cep/cep/lib/event"
)

func TestTableAgreesWithAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	var keys table[struct{}]
	ids, most := map[string]uint32{}, 0
	for turn := range 100_000 {
		text := strings.Repeat("\x00", r.IntN(12)*r.IntN(2)*r.IntN(20)) + "\x00abcdefg"[r.IntN(8):][:r.IntN(2)] + string(rune(r.IntN(20)))
		k := keyOf([]byte(text))
		want, known := ids[text]
		switch got := keys.find(&k); {
		case known != (got != none) || known && (got != want || string(keys.appendKey(nil, got)) != text):
			t.Fatalf("turn %d: %q has ID %d, want %d (%v)", turn, text, got, want, known)
		case known:
			keys.remove(got)
			delete(ids, text)
		case turn/10_000%2 == 0:
			ids[text] = keys.add(&k)
		}
		most = max(most, len(ids))
	}
	if len(keys.entries) != most || keys.live != len(ids) || len(keys.arena) > 250*most {
		t.Errorf("at most %d keys left %d entries, and an arena of %d bytes", most, len(keys.entries), len(keys.arena))
	}
}

func TestEqualValuesAreOneKey(t *testing.T) {
	object := func(names string, values ...event.Value) event.Value {
		return event.Object(strings.Fields(names), values)
	}
	f, e := find(t, "PARTITION BY k SEQUENCE (a, b) WITHIN 1d", Options{}), parse(0, "k=0")
	for want, class := range [][]event.Value{
		{event.Int(12), event.Float(12), event.Text("12")},
		{event.Text("012")}, {event.Text("")}, {event.Int(0)}, {event.Text("word")}, {event.Bytes([]byte("word"))},
		{event.Text("7 bytes")}, {event.Text("seven b")}, {event.Text("eight by")},
		{event.Float(0.5), event.Text("0.5")},
		{event.Time(12)}, {event.Duration(12)},
		{event.Array(event.Int(1), event.Text("x")), event.Array(event.Text("1"), event.Text("x"))},
		{object("a b", event.Int(1), event.Array()), object("b a", event.Array(), event.Float(1))},
	} {
		for _, v := range class {
			e.Seq, e.Values[0] = e.Seq+1, v
			got := offer(t, f, e)[0].Partition
			id, _ := f.PartitionOf(0, e.Values)
			if key, _ := f.KeyOf(0, got); int(got) != want || id != got || key[0] != class[0] {
				t.Errorf("%s is in partition %d, with key %s, and is looked up as %d; want %d", json(v), got, json(key...), id, want)
			}
		}
	}
}
