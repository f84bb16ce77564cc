package format

import "strconv"

// integer reads an int64 with no leading zero, so that 007 stays text.
func integer(text string) (n int64, ok bool) {
	body := text
	if len(body) > 1 && body[0] == '-' {
		body = body[1:]
	}
	if len(body) == 0 || body[0] == '0' && len(body) > 1 {
		return 0, false
	}
	for i := range len(body) {
		digit := body[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int64(digit)
	}
	if len(body) > 18 {
		n, err := strconv.ParseInt(text, 10, 64)
		return n, err == nil
	}
	if len(body) < len(text) {
		return -n, true
	}
	return n, true
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// digits reports whether text is one or more digits.
func digits(text string) bool {
	for i := range len(text) {
		if !isDigit(text[i]) {
			return false
		}
	}
	return text != ""
}
