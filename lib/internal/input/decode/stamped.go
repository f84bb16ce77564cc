package decode

import (
	"errors"
	"slices"
	"strings"
)

var logFields = []string{"time", "message"}

// splitLog reads what most programs write: a time, perhaps in brackets, and then anything.
func (r *records) splitLog(line string) (*layout, error) {
	when, message := r.cutLogTime(line)
	if when == "" {
		return nil, errors.New("the line does not start with a time, as those of this log do")
	}
	r.cells = append(r.cells, when, trim(message))
	return r.layoutOf(logFields, logFields...), nil
}

// cutLogTime is cutTime with the words that belong to a time and stand apart from it.
func (r *records) cutLogTime(line string) (when, rest string) {
	if inner, bracket := strings.CutPrefix(line, "["); bracket {
		when, rest, closed := strings.Cut(inner, "]")
		if _, isDate := r.clock.dates.parse(when); !closed || !isDate || !strings.Contains(when, ":") {
			return "", line
		}
		return when, rest
	}
	when, rest = r.cutTime(line)
	for when != "" && strings.HasPrefix(rest, " ") {
		start, end := len(line)-len(rest)+1, len(line)
		if size := strings.IndexAny(line[start:], " \t,;|"); size >= 0 {
			end = start + size
		}
		longer := strings.TrimSuffix(line[:end], ":")
		if !mayEndTime(longer[start:]) {
			break
		} else if _, isDate := parseDate(longer); !isDate {
			break
		}
		when, rest = longer, line[end:]
	}
	return when, rest
}

// timeWords are listed because a zone's name looks no different from GET or INFO.
var timeWords = strings.Fields(`AM PM UTC GMT WET WEST BST CET CEST EET EEST MSK IST HKT SGT JST KST
	AEST AEDT NZST NZDT PST PDT MST MDT CST CDT EST EDT`)

// mayEndTime reports whether a word is one of those, a year, or an offset with its minutes.
func mayEndTime(word string) bool {
	if len(word) > 4 && (word[0] == '+' || word[0] == '-') {
		return word[3] == ':' && len(word) == 6 || digits(word[1:]) && len(word) == 5
	}
	return len(word) == 4 && digits(word) && (word[:2] == "19" || word[:2] == "20") || slices.Contains(timeWords, word)
}

// cutTime takes "Jan  2 03:04:05" or an ISO time from the start of text, and a colon after it.
func (r *records) cutTime(text string) (when, rest string) {
	colon := strings.IndexByte(text, ':')
	if colon < 0 || colon > len("Jan  2 2006 15") {
		return "", text
	}
	end := colon + wordSize(text[colon:])
	when = strings.TrimSuffix(text[:end], ":")
	if _, ok := r.clock.dates.parse(when); !ok {
		return "", text
	}
	return when, text[end:]
}

func wordSize(text string) int { return indexEither(text, 0, ' ', '\t') }
