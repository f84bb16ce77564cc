package decode

import (
	"slices"
	"strings"

	"github.com/cep/cep/lib/event"
)

// parseFlat is the fast way for a JSON object with the same names as the last,
// and only numbers, literals and text without escapes. It reports whether the
// record is such, and leaves all else, errors too, to the library.
func (r *records) parseFlat(record string, values []event.Value) bool {
	r.cells = slices.Grow(r.cells[:0], len(values))[:len(values)]
	rest, before := record, byte('{')
	for i, name := range r.last.shape.Names {
		if rest = afterSign(rest, before); len(rest) < len(name)+2 || rest[0] != '"' || rest[1:1+len(name)] != name || rest[1+len(name)] != '"' {
			return false
		}
		if rest, before = afterSign(rest[len(name)+2:], ':'), ','; rest == "" {
			return false
		}
		end, ok := 1, false
		if rest[0] == '"' {
			for end < len(rest) && rest[end] != '"' && rest[end] != '\\' {
				end++
			}
			values[i], ok = event.Text(rest[1:end]), end < len(rest) && rest[end] == '"'
			end++
		} else {
			for end < len(rest) && rest[end] != ',' && rest[end] != '}' {
				end++
			}
			r.cells[i] = rest[:end]
			values[i], ok = jsonScalar(rest[:end])
		}
		if !ok {
			return false
		}
		rest = rest[end:]
	}
	return rest == "}" && before == ','
}

// afterSign returns what follows the sign that text starts with and a space after that, or "".
func afterSign(text string, sign byte) string {
	if text == "" || text[0] != sign {
		return ""
	}
	return strings.TrimPrefix(text[1:], " ")
}

func jsonScalar(text string) (v event.Value, ok bool) {
	if n, ok := integer(text); ok {
		return event.Int(n), true
	}
	if text == "null" {
		return v, true
	} else if text == "true" || text == "false" {
		return event.Bool(text == "true"), true
	} else if !isDigit(text[0]) && text[0] != '-' {
		return v, false
	}
	f, ok := decimal(text)
	return event.Float(f), ok
}
