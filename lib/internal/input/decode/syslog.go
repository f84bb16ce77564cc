package decode

import (
	"errors"
	"strings"
)

var syslogFields = []string{"time", "host", "program", "pid", "message"}

var errNotSyslog = errors.New("not a syslog line, which starts with <priority> or a time")

// splitSyslog reads RFC 5424, and RFC 3164 as loosely as it is used: files have
// no priority, some senders no host or program, and newer ones an ISO time.
func (r *records) splitSyslog(line string) (*layout, error) {
	rest, prioritised := cutPriority(line)
	if after, modern := strings.CutPrefix(rest, "1 "); modern {
		if !r.splitModernSyslog(after) {
			return nil, errors.New("an RFC 5424 line needs a time, host, program, pid, message id and structured data")
		}
	} else {
		when, rest := r.cutTime(rest)
		if when != "" {
			rest = trim(rest)
		} else if !prioritised {
			return nil, errNotSyslog
		}
		host, message, _ := strings.Cut(rest, " ")
		if when == "" || strings.HasSuffix(host, ":") && strings.Count(host, ":") == 1 {
			host, message = "", rest
		}
		program, pid, message := cutTag(message)
		r.cells = append(r.cells, when, host, program, pid, message)
	}
	return r.layoutOf(syslogFields, "time", "host", "program", "message"), nil
}

func cutPriority(line string) (rest string, found bool) {
	if rest, found = strings.CutPrefix(line, "<"); found {
		if priority, rest := leadingDigits(rest); priority != "" && len(priority) <= 3 && strings.HasPrefix(rest, ">") {
			return rest[1:], true
		}
	}
	return line, false
}

// cutTag takes "program[pid]: " from the start of a message.
func cutTag(text string) (program, pid, message string) {
	tag, message, _ := strings.Cut(text, " ")
	tag, colon := strings.CutSuffix(tag, ":")
	if open := strings.LastIndexByte(tag, '['); open > 0 && strings.HasSuffix(tag, "]") {
		return tag[:open], tag[open+1 : len(tag)-1], message
	} else if colon {
		return tag, "", message
	}
	return "", "", text
}

func (r *records) splitModernSyslog(text string) bool {
	for range 4 {
		var field string
		field, text, _ = strings.Cut(text, " ")
		r.cells = append(r.cells, unlessDash(field))
	}
	_, text, _ = strings.Cut(text, " ") // the message id
	text, ok := skipStructuredData(text)
	r.cells = append(r.cells, strings.TrimPrefix(strings.TrimPrefix(text, " "), byteOrderMark))
	return ok
}

func skipStructuredData(text string) (rest string, ok bool) {
	if !strings.HasPrefix(text, "[") {
		return strings.CutPrefix(text, "-")
	}
	var scan quoteScanner
	for i := range len(text) {
		if scan.outside(text[i]) && text[i] == ']' && !strings.HasPrefix(text[i+1:], "[") {
			return text[i+1:], true
		}
	}
	return "", false
}

// countedFrame reads the "length " before a message that is framed as in RFC 6587.
func countedFrame(text string) (start, end int, ok bool) {
	count, rest := leadingDigits(text)
	length, ok := integer(count)
	if !ok || length > MaxRecord || !strings.HasPrefix(rest, " <") {
		return 0, 0, false
	}
	return len(count) + 1, len(count) + 1 + int(length), true
}
