package expr

import (
	"math"
	"strconv"

	"github.com/cep/cep/lib/event"
)

// number returns v as an integer or a float, if it is one or is text that spells one.
func number(v event.Value) (event.Value, bool) {
	if v.Kind() == event.KindText {
		return parseNumber(v.Text())
	}
	return v, isNumber(v)
}

func isNumber(v event.Value) bool { return v.Kind() == event.KindInt || v.Kind() == event.KindFloat }

// toFloat takes an integer or a float.
func toFloat(v event.Value) float64 {
	if v.Kind() == event.KindFloat {
		return v.Float()
	}
	return float64(v.Int())
}

// wholeNumber returns f as an integer, if it is exactly one.
func wholeNumber(f float64) (int64, bool) {
	if f >= -(1<<63) && f < 1<<63 && f == math.Trunc(f) {
		return int64(f), true
	}
	return 0, false
}

// integer returns the whole number that v is or spells.
func integer(v event.Value) (int64, bool) {
	v, ok := number(v)
	if ok && v.Kind() == event.KindFloat {
		return wholeNumber(v.Float())
	}
	return v.Int(), ok
}

// parseNumber reads a decimal number. The syntax is checked first, because
// strconv takes more (hex, "inf") and allocates when it refuses.
func parseNumber(text string) (event.Value, bool) {
	rest, digits := skipDigits(skipSign(text))
	if rest == "" && digits > 0 && digits <= 19 {
		if i, err := strconv.ParseInt(text, 10, 64); err == nil {
			return event.Int(i), true
		}
	}
	if rest != "" && rest[0] == '.' {
		var fraction int
		rest, fraction = skipDigits(rest[1:])
		digits += fraction
	}
	if digits > 0 && rest != "" && rest[0]|0x20 == 'e' {
		rest, digits = skipDigits(skipSign(rest[1:]))
	}
	if digits == 0 || rest != "" {
		return null, false
	}
	f, err := strconv.ParseFloat(text, 64)
	return event.Float(f), err == nil
}

func skipSign(text string) string {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

func skipDigits(text string) (rest string, count int) {
	for count < len(text) && text[count]-'0' <= 9 {
		count++
	}
	return text[count:], count
}

// plainNumber returns the number of which text is the plain spelling: the
// shortest without an exponent. Each number has one, so that `=` is transitive.
func plainNumber(text string) (event.Value, bool) {
	v, ok := parseNumber(text)
	if !ok {
		return null, false
	}
	var buffer [32]byte
	if v.Kind() == event.KindInt {
		return v, string(strconv.AppendInt(buffer[:0], v.Int(), 10)) == text
	}
	_, whole := wholeNumber(v.Float())
	return v, !whole && string(strconv.AppendFloat(buffer[:0], v.Float(), 'f', -1, 64)) == text
}

// finite returns f. What has no answer is NULL, and what is too large is counted as well.
func (env *Env) finite(f float64) event.Value {
	switch {
	case math.IsInf(f, 0):
		return env.overflow()
	case math.IsNaN(f):
		return null
	}
	return event.Float(f)
}
