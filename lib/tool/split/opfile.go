package split

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/cep/cep/lib/internal/engine/protocol"
	"github.com/cep/cep/lib/internal/system/link"
)

// opFile is the list of --op-file. It is read anew by its path each time, so
// it may be rewritten, replaced by a rename, or reached through links that change.
type opFile struct {
	path       string
	most       int // entries
	mayBeEmpty bool

	entries         []string // of the last good version
	latest, settled reading  // the last reading, and the last that two in a row have agreed on
}

// reading is the file's text at one moment, or what kept it from being read.
type reading struct{ text, problem string }

const maxOpFileBytes = 1 << 20

func (f *opFile) read() reading {
	info, err := os.Stat(f.path)
	var text []byte
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New("it is not a plain file, so it cannot be followed")
	case info.Size() > maxOpFileBytes:
		err = fmt.Errorf("it has over %d MiB, too much for a list of operators", maxOpFileBytes>>20)
	default:
		text, err = os.ReadFile(f.path)
	}
	if place, ok := errors.AsType[*fs.PathError](err); ok {
		err = place.Err
	}
	if err != nil {
		return reading{problem: err.Error()}
	}
	return reading{text: string(text)}
}

func (f *opFile) open() error {
	f.latest = f.read()
	return f.settle()
}

// reread reports whether the file has a new list. A version counts once it has
// been read twice, so that one which is half written does not. A bad one is an error once.
func (f *opFile) reread() (changed bool, err error) {
	before := f.latest
	if f.latest = f.read(); f.latest != before || f.latest == f.settled {
		return false, nil
	}
	err = f.settle()
	return err == nil, err
}

func (f *opFile) settle() error {
	if f.settled = f.latest; f.latest.problem != "" {
		return fmt.Errorf("--op-file %s: %s", f.path, f.latest.problem)
	}
	var entries []string
	for i, line := range strings.Split(f.latest.text, "\n") {
		entry, err := parseEntry(line)
		if entry != "" && len(entries) >= f.most {
			err = fmt.Errorf("a run can have at most %d operators", protocol.MaxLanes)
		}
		if err != nil {
			return fmt.Errorf("--op-file %s:%d: %w", f.path, i+1, err)
		} else if entry != "" {
			entries = append(entries, entry)
		}
	}
	if entries == nil && !f.mayBeEmpty {
		return fmt.Errorf("--op-file %s: it lists no operator; write tcp://HOST:PORT or a command on each line", f.path)
	}
	f.entries = entries
	return nil
}

// mistakenAddress matches an address that lacks tcp://, which would otherwise be run as a command.
var mistakenAddress = regexp.MustCompile(`^(\w+://\S*|[\w.:\[\]-]*:\d+|\d+)$`)

// parseEntry returns the operator on a line, or "" if the line is blank or a comment.
func parseEntry(line string) (string, error) {
	line = strings.TrimSpace(line)
	if line == "" || line[0] == '#' {
		return "", nil
	}
	words := strings.Fields(line)
	switch {
	case strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && !unicode.IsPrint(r) }):
		return "", fmt.Errorf("%.80q has a character that does not show; save the file as plain UTF-8", line)
	case line[0] == '-':
		return "", fmt.Errorf("%.80q starts with a flag; write only what would follow --op", line)
	case link.IsTCP(line) && len(words) > 1 && words[1][0] != '#':
		return "", fmt.Errorf("%.80q has more than an address; write one operator a line", line)
	case link.IsTCP(line):
		return words[0], link.CheckAddress(words[0])
	case mistakenAddress.MatchString(words[0]):
		return "", fmt.Errorf("%.80q is neither a command nor tcp://HOST:PORT", line)
	}
	return line, nil
}
