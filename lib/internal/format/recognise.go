package format

import (
	"slices"
	"strings"
)

// recognise returns the format of the input that starts with text, or "" if it needs more to tell.
func recognise(text string, ended bool) string {
	text = strings.TrimLeft(strings.TrimPrefix(text, byteOrderMark), " \t\r\n")
	if inner, bracket := strings.CutPrefix(text, "["); bracket {
		switch inner = strings.TrimLeft(inner, " \t\r\n"); {
		case inner == "" && !ended:
			return ""
		case inner == "" || inner[0] == '{' || inner[0] == ']':
			return JSONArray
		}
	}
	if _, _, counted := countedFrame(text); counted {
		return Syslog
	}
	lines := strings.SplitN(text, "\n", 4)
	if len(lines) == 1 && !ended {
		return ""
	}
	first := trim(lines[0])
	if strings.HasPrefix(first, "{") && (first == "{" || len(lines) > 1 && strings.HasPrefix(trim(lines[1]), `"`) && !strings.HasSuffix(first, "}")) {
		return JSONArray // objects of several lines each
	}
	if format := recogniseLine(first); format != "" {
		return format
	}
	// A log may start in the middle of a line, or with a comment.
	for _, line := range lines[1:min(len(lines), 3)] {
		if format := recogniseLine(trim(line)); format != "" && format != Logfmt && !strings.ContainsAny(first, ";\t|") && (format != Syslog || !strings.Contains(first, ",")) {
			return format
		}
	}
	return CSV
}

// recogniseLine returns the format in which a line stands by itself, or "".
func recogniseLine(line string) string {
	if strings.HasPrefix(line, "{") {
		return JSONLines
	}
	r := records{options: &Options{}, state: &State{}}
	if _, prioritised := cutPriority(line); prioritised {
		return Syslog
	}
	if l, _ := r.splitCombined(line); l != nil {
		return Combined
	}
	// After an ISO time anything may follow, so it takes a program's name to be syslog.
	// After any other it takes a message, or a bare time's PM would pass for a host.
	r.cells = nil
	if l, _ := r.splitSyslog(line); l != nil && r.cells[1] != "" && (isLetter(line[0]) && r.cells[4] != "" || r.cells[2] != "") {
		return Syslog
	}
	key, _, valued := strings.Cut(line, "=")
	if r.cells = nil; valued && key != "sep" && !strings.ContainsAny(key, " \t,;|#") {
		if l, _ := r.splitLogfmt(line); l != nil {
			return Logfmt
		}
	}
	return ""
}

// fields returns the fields that every event of the input has, if its format says.
func (r *records) fields() []string {
	switch r.state.Format {
	case CSV:
		return r.state.Table.Names
	case Syslog:
		return syslogFields
	case Combined:
		return combinedFields
	case regex:
		r.cells = r.cells[:0]
		r.namePatternGroups(r.options.pattern.SubexpNames())
		return slices.Clone(r.names)
	}
	return nil
}
