package sink

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/stream/render"
)

// appendCell appends a value so that a spreadsheet does not take it for a formula,
// nor a terminal for a command. Tabs and line breaks stay only with keepLines.
func appendCell(b []byte, v event.Value, zone *time.Location, keepLines bool) []byte {
	text := v.Text()
	switch v.Kind() {
	case event.KindText:
	case event.KindBytes: // base64 may start with a plus sign
		text = string(render.AppendText(nil, v, zone))
	default:
		return render.AppendText(b, v, zone)
	}
	if isFormula(text) {
		b = append(b, '\'')
	}
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch lineBreak := r == '\n' || strings.HasPrefix(text[i:], "\r\n"); {
		case r == utf8.RuneError && size == 1:
			b = fmt.Appendf(b, `\x%02x`, text[i])
		case !render.Control(r), keepLines && (lineBreak || r == '\t'):
			b = append(b, text[i:i+size]...)
		default:
			b = render.AppendEscape(b, r)
		}
		i += size
	}
	return b
}

// formulaSigns start a formula. East Asian spreadsheets take the wide forms too.
const formulaSigns = "=+-@＝＋－＠"

// isFormula reports whether a spreadsheet might evaluate text. A signed number
// is safe, and so is the lone dash that logs write for a missing value.
func isFormula(text string) bool {
	text = strings.TrimLeftFunc(text, unicode.IsSpace)
	if first, _ := utf8.DecodeRuneInString(text); !strings.ContainsRune(formulaSigns, first) || text == "-" {
		return false
	}
	_, err := strconv.ParseFloat(text, 64)
	return err != nil || strings.Trim(text, "+-.0123456789eE") != ""
}
