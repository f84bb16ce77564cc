// Package render spells values as text, the same way in every tool. It has no
// I/O. A nil zone means UTC.
package render

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"time"

	"github.com/cep/cep/lib/event"
)

// AppendText appends a value as a cell or a CAST shows it: text as it is,
// bytes in base64, arrays and objects as JSON, and NULL as nothing.
func AppendText(b []byte, v event.Value, zone *time.Location) []byte {
	switch v.Kind() {
	case event.KindInt:
		return strconv.AppendInt(b, v.Int(), 10)
	case event.KindText:
		return append(b, v.Text()...)
	case event.KindFloat:
		return appendFloat(b, v.Float())
	case event.KindBool:
		return strconv.AppendBool(b, v.Bool())
	case event.KindBytes:
		return base64.StdEncoding.AppendEncode(b, []byte(v.Text()))
	case event.KindTime:
		return AppendTime(b, v.Int(), zone)
	case event.KindDuration:
		return appendDuration(b, time.Duration(v.Int()))
	case event.KindArray, event.KindObject:
		return AppendJSON(b, v, zone)
	}
	return b
}

// appendFloat gives the fewest digits that read back as f, and always a point
// or an exponent, so that a reader does not take it for an integer.
func appendFloat(b []byte, f float64) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(b, "NaN"...)
	case math.IsInf(f, 1):
		return append(b, "Infinity"...)
	case math.IsInf(f, -1):
		return append(b, "-Infinity"...)
	case size >= 1e21 || size < 1e-6 && size != 0:
		return strconv.AppendFloat(b, f, 'e', -1, 64)
	}
	b = strconv.AppendFloat(b, f, 'f', -1, 64)
	if f == math.Trunc(f) {
		b = append(b, ".0"...)
	}
	return b
}

// appendDuration spells a span as rules do: 250us, 1.5s, 1h30m.
func appendDuration(b []byte, d time.Duration) []byte {
	text := bytes.Replace([]byte(d.String()), []byte("µ"), []byte("u"), 1)
	if d != 0 && d%time.Minute == 0 {
		text = bytes.TrimSuffix(text, []byte("0s"))
		if d%time.Hour == 0 {
			text = bytes.TrimSuffix(text, []byte("0m"))
		}
	}
	return append(b, text...)
}
