package link

import (
	"os"

	"golang.org/x/sys/unix"
)

// pipeSize holds a few batches, so that the two ends wake each other less often.
// More would soon use up a user's quota, after which new pipes get two pages.
const pipeSize = 256 << 10

// widen enlarges f's buffer if it is a pipe and the system allows it.
func widen(f *os.File) {
	if raw, err := f.SyscallConn(); err == nil {
		raw.Control(func(fd uintptr) { unix.FcntlInt(fd, unix.F_SETPIPE_SZ, pipeSize) })
	}
}

// unread returns the bytes that wait in a pipe.
func unread(f *os.File) (n int) {
	if raw, err := f.SyscallConn(); err == nil {
		raw.Control(func(fd uintptr) { n, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	}
	return n
}
