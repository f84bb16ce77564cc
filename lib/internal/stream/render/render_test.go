package render

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/cep/cep/lib/event"
)

func TestSpellings(t *testing.T) {
	nested := event.Object([]string{"a\"", "b"}, []event.Value{event.Array(event.Int(1), event.Value{}, event.Array()), event.Time(0)})
	for _, c := range []struct {
		value      event.Value
		text, json string
	}{
		{event.Value{}, "", "null"},
		{event.Bool(true), "true", "true"},
		{event.Int(math.MinInt64), "-9223372036854775808", "-9223372036854775808"},
		{event.Float(4), "4.0", "4.0"},
		{event.Float(math.Copysign(0, -1)), "-0.0", "-0.0"},
		{event.Float(13.92), "13.92", "13.92"},
		{event.Float(1e20), "100000000000000000000.0", "100000000000000000000.0"},
		{event.Float(1e21), "1e+21", "1e+21"},
		{event.Float(-2.5e-7), "-2.5e-07", "-2.5e-07"},
		{event.Float(math.NaN()), "NaN", `"NaN"`},
		{event.Float(math.Inf(-1)), "-Infinity", `"-Infinity"`},
		{event.Text("é\"\\\n\x1b\u009b\u202e"), "é\"\\\n\x1b\u009b\u202e", `"é\"\\\n\u001b\u009b\u202e"`},
		{event.Text("a\xffb"), "a\xffb", `"a\ufffdb"`},
		{event.Bytes([]byte{0xfb, 0xff}), "+/8=", `"+/8="`},
		{event.Time(1_700_000_000_000_000_001), "2023-11-14T22:13:20.000000001Z", `"2023-11-14T22:13:20.000000001Z"`},
		{event.Time(-500_000_000), "1969-12-31T23:59:59.5Z", `"1969-12-31T23:59:59.5Z"`},
		{event.Duration(0), "0s", `"0s"`},
		{event.Duration(250 * time.Microsecond), "250us", `"250us"`},
		{event.Duration(-90 * time.Minute), "-1h30m", `"-1h30m"`},
		{event.Duration(10 * time.Hour), "10h", `"10h"`},
		{event.Duration(70 * time.Second), "1m10s", `"1m10s"`},
		{nested, `{"a\"":[1,null,[]],"b":"1970-01-01T00:00:00Z"}`, `{"a\"":[1,null,[]],"b":"1970-01-01T00:00:00Z"}`},
	} {
		if got := string(AppendText(nil, c.value, nil)); got != c.text {
			t.Errorf("text is %q, want %q", got, c.text)
		}
		if got := string(AppendJSON(nil, c.value, nil)); got != c.json || !json.Valid([]byte(got)) {
			t.Errorf("JSON is %s, want %s", got, c.json)
		}
	}
}

func TestZones(t *testing.T) {
	for _, c := range []struct {
		zone  string
		nanos int64
		want  string // empty if the zone is refused
	}{
		{"", 0, "1970-01-01T00:00:00Z"},
		{"+05:30", 0, "1970-01-01T05:30:00+05:30"},
		{"-0800", 0, "1969-12-31T16:00:00-08:00"},
		{"+01", 0, "1970-01-01T01:00:00+01:00"},
		{"Europe/Berlin", 1_720_000_000e9, "2024-07-03T11:46:40+02:00"},
		{"Africa/Monrovia", 0, "1970-01-01T00:00:00Z"}, // then at -00:44:30
		{"Local", 0, ""},
		{"+24:00", 0, ""},
		{"Mars/Olympus", 0, ""},
		{"../../etc/passwd", 0, ""},
	} {
		got := ""
		if zone, err := Zone(c.zone); err == nil {
			got = string(AppendTime(nil, c.nanos, zone))
		}
		if got != c.want {
			t.Errorf("zone %q gives %q, want %q", c.zone, got, c.want)
		}
	}
}

func FuzzReadsBack(f *testing.F) {
	f.Add("a\x00\xc2\x9b\xff\u2028", 0.1, int64(math.MinInt64))
	f.Add("\ufffd\"", 5e-324, int64(math.MaxInt64))
	f.Fuzz(func(t *testing.T, text string, number float64, nanos int64) {
		var back string
		quoted := AppendString(nil, text)
		err := json.Unmarshal(quoted, &back)
		if err != nil || back != string([]rune(text)) || !utf8.Valid(quoted) || strings.ContainsFunc(string(quoted), Control) {
			t.Errorf("%q became %s: %v", text, quoted, err)
		}
		spelled := string(AppendText(nil, event.Float(number), nil))
		if got, err := strconv.ParseFloat(spelled, 64); err != nil || got != number && !math.IsNaN(number) {
			t.Errorf("%v became %s", number, spelled)
		}
		spelled = string(AppendTime(nil, nanos, nil))
		if got, err := time.Parse(time.RFC3339Nano, spelled); err != nil || got.UnixNano() != nanos {
			t.Errorf("time %d became %s", nanos, spelled)
		}
		spelled = string(AppendText(nil, event.Duration(time.Duration(nanos)), nil))
		if got, err := time.ParseDuration(spelled); err != nil || int64(got) != nanos {
			t.Errorf("duration %d became %s", nanos, spelled)
		}
	})
}

func TestAClockSpellsAsAppendTimeDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{"", "Europe/Berlin", "Africa/Monrovia", "-08:00"} {
		zone, _ := Zone(name)
		clock, second := Clock{Zone: zone}, int64(0)
		for range 5000 {
			if random.IntN(4) == 0 {
				second = random.Int64N(18e9) - 9e9
			}
			unit := int64(math.Pow10(random.IntN(10)))
			nanos := second*1e9 + random.Int64N(1e9)/unit*unit
			if got, want := clock.Append([]byte("0"), nanos), AppendTime([]byte("0"), nanos, zone); string(got) != string(want) {
				t.Fatalf("%s: got %s, want %s", name, got, want)
			}
		}
	}
}
