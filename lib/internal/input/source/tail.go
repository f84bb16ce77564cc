package source

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/fsnotify/fsnotify"
)

// The system tells when a followed file is written, but not on every file
// system, nor when another takes its name. So it is looked at this often as well.
const pollPeriod = 200 * time.Millisecond

// A followed file is known by so many of its first bytes, and of the last that were read.
const (
	headSize   = 4096
	recentSize = 64
)

// fingerprint knows a file by its start, whatever it has been renamed to or has had added.
type fingerprint struct {
	Length  int    `json:"length"`
	Hash    uint64 `json:"hash"`
	Size    int64  `json:"size"`    // that it has at least
	Written int64  `json:"written"` // its modification time when it was opened, in nanoseconds
}

// tail reads a file that is being written. It ends when the file has been
// truncated and has left no copy, or is read to its end and another with something in it has its name.
type tail struct {
	ctx  context.Context
	path string // that is followed; the file may have another by now
	file *os.File
	info os.FileInfo

	watcher *fsnotify.Watcher // nil if the system has none to give

	offset       int64
	head, recent []byte
	heir         os.FileInfo // the file that was last seen in this one's place
	replaced     bool
	truncated    bool
}

func openTail(ctx context.Context, path, actual string) (*tail, error) {
	file, err := os.Open(actual)
	if err != nil {
		return nil, describeFileError(actual, err)
	}
	t := &tail{ctx: ctx, path: path, file: file}
	if t.info, err = file.Stat(); err != nil {
		file.Close()
		return nil, err
	}
	if t.watcher, err = fsnotify.NewWatcher(); err == nil {
		_ = t.watcher.Add(actual) // looking will do without it
	}
	return t, nil
}

func (t *tail) peek(at int64, n int) []byte {
	data := make([]byte, n)
	n, _ = t.file.ReadAt(data, at) // too few bytes tell the caller enough
	return data[:n]
}

func (t *tail) fingerprint() fingerprint {
	return fingerprint{Length: len(t.head), Hash: xxhash.Sum64(t.head), Size: t.offset, Written: t.info.ModTime().UnixNano()}
}

// behind reports whether the file has more than was read.
func (t *tail) behind() bool {
	info, err := t.file.Stat()
	return err == nil && info.Size() > t.offset
}

func (t *tail) Read(p []byte) (int, error) {
	for !t.truncated {
		n, err := t.file.ReadAt(p, t.offset)
		if err != nil && err != io.EOF {
			return 0, err
		}
		// The check follows the read, so that nothing is taken from a file that was written anew before it.
		if t.rewritten(n > 0) {
			t.truncated = !t.turnToCopy()
			continue
		} else if n > 0 {
			t.note(p[:n])
			return n, nil
		}
		if t.replaced {
			break
		}
		// Once it is replaced, the file is read once more for what came before that.
		if t.replaced = t.hasHeir(); !t.replaced {
			if err := t.wait(); err != nil {
				return 0, err
			}
		}
	}
	return 0, io.EOF
}

// wait returns when the file may have changed.
func (t *tail) wait() error {
	var changes <-chan fsnotify.Event
	var failures <-chan error
	if t.watcher != nil {
		changes, failures = t.watcher.Events, t.watcher.Errors
	}
	select {
	case <-changes:
	case <-failures:
	case <-time.After(pollPeriod):
	case <-t.ctx.Done():
	}
	return t.ctx.Err()
}

// rewritten reports whether bytes that were read are no longer there.
func (t *tail) rewritten(thorough bool) bool {
	return !bytes.Equal(t.peek(t.offset-int64(len(t.recent)), len(t.recent)), t.recent) ||
		thorough && !bytes.Equal(t.peek(0, len(t.head)), t.head)
}

func (t *tail) note(data []byte) {
	if known := int64(len(t.head)) - t.offset; known >= 0 && known < int64(len(data)) {
		t.head = append(t.head, data[known:min(int64(len(data)), headSize-t.offset)]...)
	}
	t.recent = append(t.recent, data[max(0, len(data)-recentSize):]...)
	t.recent = slices.Delete(t.recent, 0, max(0, len(t.recent)-recentSize))
	t.offset += int64(len(data))
}

// hasHeir reports whether the writer has gone on to another file. Until that
// has something in it, the writer may still be adding to this one.
func (t *tail) hasHeir() bool {
	info, err := os.Stat(t.path)
	if err != nil || os.SameFile(info, t.info) {
		return false
	}
	fresh := !os.SameFile(info, t.heir)
	t.heir = info
	if info.Size() > 0 || !fresh {
		return info.Size() > 0
	}
	next, _ := t.successor()
	return next != t.path
}

// Seek goes to an offset from the start.
func (t *tail) Seek(offset int64, _ int) (int64, error) {
	at := max(0, offset-recentSize)
	t.offset, t.recent = offset, t.peek(at, int(offset-at))
	return offset, nil
}

func (t *tail) Close() error {
	if t.watcher != nil {
		t.watcher.Close()
	}
	return t.file.Close()
}
