package source

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// rotation is a file that a followed one was renamed or copied to.
type rotation struct {
	path    string
	written time.Time
	packed  bool
}

// rotationSuffix is what rotation adds to a name, such as .1, -20260102 or .2.gz.
var rotationSuffix = regexp.MustCompile(`^(?:[._-][0-9._-]+|\.old)(\.(?:gz|zst|xz|bz2))?$`)

// rotations returns those beside path that were written after since, the oldest first.
func rotations(path string, since time.Time) (found []rotation) {
	entries, _ := os.ReadDir(filepath.Dir(path)) // none are known in a folder that cannot be listed
	for _, entry := range entries {
		suffix, related := strings.CutPrefix(entry.Name(), filepath.Base(path))
		parts := rotationSuffix.FindStringSubmatch(suffix)
		if !related || parts == nil {
			continue
		}
		r := rotation{path: path + suffix, packed: parts[1] != ""}
		if _, err := os.Stat(strings.TrimSuffix(r.path, parts[1])); r.packed && err == nil {
			continue // it is still being compressed
		}
		if info, err := os.Stat(r.path); err == nil && info.ModTime().After(since) {
			r.written = info.ModTime()
			found = append(found, r)
		}
	}
	slices.SortStableFunc(found, func(a, b rotation) int { return a.written.Compare(b.written) })
	return found
}

// findTail opens the file with that fingerprint: the one at path, or one that it was rotated to.
func findTail(ctx context.Context, path string, want fingerprint) (*tail, error) {
	// A header alone fits every file of a table, so those that have grown
	// since come first, in their order, unless they are mere copies of the present one.
	var grown []rotation
	if want.Length > 0 {
		present := headOf(path)
		grown = slices.DeleteFunc(rotations(path, time.Unix(0, want.Written)), func(r rotation) bool { return bytes.HasPrefix(present, headOf(r.path)) })
	}
	for _, r := range slices.Concat(grown, []rotation{{path: path}}, rotations(path, time.Time{})) {
		if r.packed {
			continue
		}
		t, err := openTail(ctx, path, r.path)
		if err != nil {
			return nil, err
		}
		t.head = t.peek(0, min(max(want.Length, 0), headSize))
		if want.Length == 0 || xxhash.Sum64(t.head) == want.Hash && t.info.Size() >= want.Size {
			return t, nil
		}
		t.Close()
	}
	return nil, fmt.Errorf("%s is not the file that the checkpoint was reading, nor is any rotated file beside it; put that one back as %[1]s.1, or delete the checkpoint to start again", path)
}

// headOf returns what can be read of a file's start.
func headOf(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	return (&tail{file: file}).peek(0, headSize)
}

// successor returns the file that was written after this one: that at the followed path, unless
// it has been rotated again meanwhile. Those between the two that were compressed are missed.
func (t *tail) successor() (next string, missed []string) {
	own, err := t.file.Stat()
	if err != nil {
		return t.path, nil
	}
	for _, r := range rotations(t.path, own.ModTime()) {
		if r.packed {
			missed = append(missed, r.path)
		} else if info, err := os.Stat(r.path); err == nil && !os.SameFile(info, own) {
			return r.path, missed
		}
	}
	return t.path, missed
}

// turnToCopy goes on in a copy that was made before the file was
// truncated, as logrotate's copytruncate does, and reports whether there is one.
func (t *tail) turnToCopy() bool {
	original := t.file
	for _, r := range rotations(t.path, t.info.ModTime()) {
		file, err := os.Open(r.path)
		if err != nil {
			continue
		}
		if t.file = file; !t.rewritten(true) {
			original.Close()
			t.replaced = true
			return true
		}
		file.Close()
	}
	t.file = original
	return false
}
