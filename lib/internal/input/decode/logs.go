package decode

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

func (r *records) splitLogfmt(line string) (*layout, error) {
	r.names = r.names[:0]
	pairs := 0
	for rest := trim(line); rest != ""; rest = trim(rest) {
		end := strings.IndexAny(rest, "= \t\"")
		if end < 0 {
			end = len(rest)
		}
		key, value := rest[:end], "true" // a bare key is a flag
		if rest = rest[end:]; key == "" {
			return nil, fmt.Errorf("not logfmt: a key is missing before %.20q", rest)
		} else if len(r.names) == maxFields {
			return nil, errWide
		}
		if after, valued := strings.CutPrefix(rest, "="); valued {
			var err error
			if value, rest, err = logfmtValue(after); err != nil {
				return nil, inField(key, err)
			}
			pairs++
		}
		r.names, r.cells = append(r.names, key), append(r.cells, value)
	}
	if pairs == 0 {
		return nil, errors.New("not logfmt: the line has no key=value")
	}
	return r.layoutOf(r.names), nil
}

func logfmtValue(text string) (value, rest string, err error) {
	if !strings.HasPrefix(text, `"`) {
		end := wordSize(text)
		return text[:end], text[end:], nil
	}
	value, rest, ok := cutQuoted(text)
	if !ok {
		return "", "", errOpenQuote
	}
	if unescaped, err := strconv.Unquote(text[:len(text)-len(rest)]); err == nil {
		value = repair(unescaped)
	}
	return value, rest, nil
}

var unescaper = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// cutQuoted takes a quoted string from the start of text, with \" and \\ unescaped.
func cutQuoted(text string) (value, rest string, ok bool) {
	escaped := false
	for i := 1; strings.HasPrefix(text, `"`); i, escaped = i+2, true {
		if i = indexEither(text, i, '"', '\\'); i >= len(text) {
			break
		} else if text[i] == '"' {
			if value = text[1:i]; escaped {
				value = unescaper.Replace(value)
			}
			return value, text[i+1:], true
		}
	}
	return "", text, false
}

// unlessDash returns "" for the dash that logs write where they have no value.
func unlessDash(text string) string {
	if text == "-" {
		return ""
	}
	return text
}

var combinedFields = []string{"client", "user", "time", "method", "path", "status", "bytes", "referer", "agent"}

// splitCombined reads a web server's log line. The common format, without the last two fields, will do.
func (r *records) splitCombined(line string) (*layout, error) {
	who, rest, _ := strings.Cut(line, " [")
	client, user, named := splitWho(who)
	when, rest, timed := strings.Cut(rest, "] ")
	request, rest, asked := cutQuoted(rest)
	status, rest, _ := strings.Cut(trim(rest), " ")
	size, rest, _ := strings.Cut(rest, " ")
	if !named || !timed || !asked || !digits(status) || size != "-" && !digits(size) {
		return nil, errors.New(`not a web log line, which starts: client - user [time] "request" status bytes`)
	}
	method, path, _ := strings.Cut(request, " ")
	if path == "" {
		method, path = "", request // a scanner's noise, or nothing
	} else if version := strings.LastIndex(path, " HTTP/"); version >= 0 {
		path = path[:version]
	}
	r.cells = append(r.cells, client, unlessDash(user), when, method, unlessDash(path), status, unlessDash(size))
	for _, name := range combinedFields[len(r.cells):] {
		value, after, ok := cutQuoted(rest)
		if !ok && strings.HasPrefix(rest, `"`) {
			return nil, inField(name, errOpenQuote)
		}
		r.cells, rest = append(r.cells, unlessDash(value)), trim(after)
	}
	return r.layoutOf(combinedFields, "client", "user", "time", "method", "path", "referer", "agent"), nil
}

// splitWho reads "client identity user". Some servers put a virtual host
// before the client, or the proxies that it came through after it.
func splitWho(text string) (client, user string, ok bool) {
	client, text, _ = strings.Cut(text, " ")
	for last := client; ; {
		next, rest, ok := strings.Cut(text, " ")
		switch {
		case strings.HasSuffix(last, ",") && ok:
			client = strings.TrimSuffix(client, ",")
		case next != "-" && strings.HasPrefix(rest, "- "):
			client = next
		default:
			return client, rest, ok
		}
		last, text = next, rest
	}
}

func (r *records) splitByPattern(line string) (*layout, error) {
	groups := r.options.pattern.FindStringSubmatch(line)
	if groups == nil {
		return nil, fmt.Errorf("--regex does not match %.60q", line)
	}
	r.namePatternGroups(groups)
	return r.layoutOf(r.names), nil
}

// namePatternGroups takes the named groups as fields. Of those with one name, the first that matched counts.
func (r *records) namePatternGroups(groups []string) {
	r.names = r.names[:0]
	for i, name := range r.options.pattern.SubexpNames() {
		if at := indexOf(r.names, name); at >= 0 && r.cells[at] == "" {
			r.cells[at] = groups[i]
		} else if at < 0 && name != "" {
			r.names, r.cells = append(r.names, name), append(r.cells, groups[i])
		}
	}
}
