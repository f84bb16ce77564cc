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

// screen is the state of the terminal, which the tools of a pipeline share. A shell gives
// a pipeline one process group, so the state lives in a locked file named for the group.
type screen struct {
	Tools   []tool
	Rows    [][]string // of the closing table, left by tools that have ended
	Drawn   bool       // the progress line is on the screen
	Midline bool       // the last thing printed has no line end yet
}

type tool struct {
	Process int
	Text    string
	Piped   bool // its output goes on to another program
	Lent    int  // how many of its children may be asking for a password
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
	edit(func(s *screen) { s.self() })
}

// Leave ends this tool's part, and adds its rows to the closing table. It returns
// the table if this tool is the one to print it, which is the pipeline's last.
func Leave(rows [][]string) (table [][]string) {
	edit(func(s *screen) {
		shared.path = ""
		s.erase()
		s.Tools = slices.DeleteFunc(s.Tools, func(t tool) bool { return t.Process == os.Getpid() })
		if s.Rows = append(s.Rows, rows...); !shared.piped || len(s.Tools) == 0 {
			table, s.Rows = s.Rows, nil
		}
	})
	return table
}

func (s *screen) self() *tool {
	// Process ids rise along a pipeline, so this order is the pipeline's.
	at, found := slices.BinarySearchFunc(s.Tools, os.Getpid(), func(t tool, id int) int { return t.Process - id })
	if !found {
		s.Tools = slices.Insert(s.Tools, at, tool{Process: os.Getpid(), Piped: shared.piped})
	}
	return &s.Tools[at]
}

// edit runs change on the screen, under its lock. Without a shared file, change gets
// a screen on which nothing can be drawn, so that printing never depends on the file.
func edit(change func(*screen)) {
	shared.Lock()
	defer shared.Unlock()
	file := lock(shared.path)
	if file == nil {
		change(&screen{Midline: true})
		return
	}
	defer file.Close()
	var s screen
	content, _ := io.ReadAll(file)
	json.Unmarshal(content, &s)
	s.Tools = slices.DeleteFunc(s.Tools, func(t tool) bool { return syscall.Kill(t.Process, 0) != nil })
	if len(s.Tools) == 0 {
		s = screen{} // new, or left behind by tools that were killed
	}
	if change(&s); len(s.Tools) == 0 {
		os.Remove(file.Name())
		return
	}
	content, _ = json.Marshal(s)
	file.WriteAt(content, 0)
	file.Truncate(int64(len(content)))
}

// lock opens and locks the screen's file, unless another user has put something in its place.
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
