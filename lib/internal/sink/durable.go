package sink

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// tailBytes is how much of a file's end is checked on resume. Checking it all
// would make a restart slower the longer a pipeline has run.
const tailBytes = 64 << 10

// fileState is what Sync records of a file.
type fileState struct {
	Length  int64
	Tail    uint32
	Encoder any
}

// durableFile is an output that can be cut back to a length that was recorded.
type durableFile struct{ *os.File }

// isFile reports whether dest is a regular file, or will be created as one.
func isFile(dest string) bool {
	if strings.Contains(dest, "://") {
		return false
	}
	info, err := os.Stat(dest)
	if dest == "-" {
		info, err = os.Stdout.Stat()
	}
	return err != nil || info.Mode().IsRegular()
}

func (s *stream) openDurable(dest string, resume []byte) error {
	if dest == "-" || !isFile(dest) {
		return fmt.Errorf("%s: a checkpoint needs an output that can be taken up again; give -o a file, kafka://… or nats://…", dest)
	}
	state, flags := fileState{Encoder: s.encoder.memory()}, os.O_RDWR|os.O_CREATE
	if resume != nil {
		if err := LoadState(resume, "--to "+s.format, &state); err != nil {
			return fmt.Errorf("%s: %w", dest, err)
		}
		flags = os.O_RDWR
	}
	f, err := os.OpenFile(dest, flags, 0o666)
	if resume != nil && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: the checkpoint's output is not there; %s", dest, startAgain)
	} else if err != nil {
		return err
	}
	s.file, s.out.to = &durableFile{f}, f
	if err := s.file.takeUp(state); err != nil {
		f.Close()
		return fmt.Errorf("%s: %w", dest, err)
	}
	return nil
}

// takeUp checks that the file is the one that state describes, and drops what was written later.
func (f *durableFile) takeUp(state fileState) error {
	// Other errors mean a file system without locks, which is no reason to stop.
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return errors.New("another run is writing this file; wait for it to end")
	}
	switch tail, err := f.tail(state.Length); {
	case errors.Is(err, io.EOF):
		return fmt.Errorf("the file is shorter than the %d bytes that the checkpoint recorded; %s", state.Length, startAgain)
	case err != nil:
		return err
	case tail != state.Tail:
		return fmt.Errorf("the file is not the one that the checkpoint recorded; %s", startAgain)
	}
	if err := f.Truncate(state.Length); err != nil {
		return err
	}
	if _, err := f.Seek(state.Length, io.SeekStart); err != nil {
		return err
	}
	// A new file's name must be durable before a checkpoint speaks of it.
	dir, err := os.Open(filepath.Dir(f.Name()))
	if err != nil {
		return err
	}
	return cmp.Or(dir.Sync(), dir.Close())
}

// tail returns a checksum of the bytes just before length.
func (f *durableFile) tail(length int64) (uint32, error) {
	data := make([]byte, min(max(length, 0), tailBytes))
	_, err := f.ReadAt(data, length-int64(len(data)))
	return crc32.ChecksumIEEE(data), err
}

func (s *stream) Sync() ([]byte, error) {
	if s.file == nil || s.closed {
		return nil, errors.New("only an open, durable output can be synced")
	}
	if err := s.Flush(); err != nil {
		return nil, err
	}
	// A second fsync may succeed although the first lost data, so the error stays.
	if s.out.err = s.file.Sync(); s.out.err != nil {
		return nil, s.out.err
	}
	length, err := s.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	tail, err := s.file.tail(length)
	if err != nil {
		return nil, err
	}
	return SaveState("--to "+s.format, fileState{Length: length, Tail: tail, Encoder: s.encoder.memory()})
}
