package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// board is what the tools of a pipeline tell each other. A shell gives a
// pipeline one process group, so it lives in a locked file named for the group.
type board struct {
	Tools   []tool
	Rows    [][]string // of the closing table, left by tools that have ended
	Drawn   bool       // the progress line is on the screen
	Midline bool       // the last thing printed has no line end yet
}

type tool struct {
	Process int
	Text    string
	Piped   bool // its output goes on to another program
	Lent    int
}

var shared struct {
	sync.Mutex
	path  string // empty until Join, and after Leave
	piped bool
}

// Join makes this process one of the tools on standard error's terminal, if that is one.
func Join() {
	if !Is(os.Stderr) {
		return
	}
	info, err := os.Stdout.Stat()
	shared.Lock()
	shared.piped = err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0
	shared.path = filepath.Join(os.TempDir(), fmt.Sprintf("cep-terminal-%d-%d", os.Getuid(), syscall.Getpgrp()))
	shared.Unlock()
	edit(func(b *board) { b.self() })
}

// Leave ends this tool's part, and adds its rows to the closing table. It returns
// the table if this tool is the one to print it, which is the pipeline's last.
func Leave(rows [][]string) (table [][]string) {
	edit(func(b *board) {
		shared.path = ""
		b.erase()
		b.Tools = slices.DeleteFunc(b.Tools, func(t tool) bool { return t.Process == os.Getpid() })
		if b.Rows = append(b.Rows, rows...); !shared.piped || len(b.Tools) == 0 {
			table, b.Rows = b.Rows, nil
		}
	})
	return table
}

func (b *board) self() *tool {
	// Process ids rise along a pipeline, so this order is the pipeline's.
	at, found := slices.BinarySearchFunc(b.Tools, os.Getpid(), func(t tool, id int) int { return t.Process - id })
	if !found {
		b.Tools = slices.Insert(b.Tools, at, tool{Process: os.Getpid(), Piped: shared.piped})
	}
	return &b.Tools[at]
}

// edit runs change on the board, under its lock. Without a board, change gets
// one on which nothing can be drawn, so that printing never depends on the file.
func edit(change func(*board)) {
	shared.Lock()
	defer shared.Unlock()
	file := lock(shared.path)
	if file == nil {
		change(&board{Midline: true})
		return
	}
	defer file.Close()
	var b board
	content, _ := io.ReadAll(file)
	json.Unmarshal(content, &b)
	b.Tools = slices.DeleteFunc(b.Tools, func(t tool) bool { return syscall.Kill(t.Process, 0) != nil })
	if len(b.Tools) == 0 {
		b = board{} // new, or left behind by tools that were killed
	}
	if change(&b); len(b.Tools) == 0 {
		os.Remove(file.Name())
		return
	}
	content, _ = json.Marshal(b)
	file.WriteAt(content, 0)
	file.Truncate(int64(len(content)))
}

// lock opens and locks the board's file, unless another user has put something in its place.
func lock(path string) *os.File {
	for path != "" {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
		if err != nil {
			break
		}
		var status syscall.Stat_t
		fd := int(file.Fd())
		usable := syscall.Fstat(fd, &status) == nil && int(status.Uid) == os.Getuid() && status.Nlink <= 1 &&
			syscall.Flock(fd, syscall.LOCK_EX) == nil && syscall.Fstat(fd, &status) == nil
		if usable && status.Nlink == 1 {
			return file
		}
		if file.Close(); !usable {
			break
		}
		// The last tool removed it while this one waited for the lock.
	}
	return nil
}
