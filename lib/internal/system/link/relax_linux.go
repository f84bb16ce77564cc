package link

import (
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Relax lets the kernel serve this process's timers a little late. Each time
// that a process wakes from a pipe, Go's runtime polls it every 20 µs for some
// milliseconds, which in a pipeline is a tenth of all the work. It is for runs
// in which nobody waits for a match, and children that start later inherit it.
func Relax() {
	const slack = 2 * time.Millisecond
	syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(slack), 0) // if it fails, the run is only slower
}
