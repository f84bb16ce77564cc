//go:build !linux

package link

// Relax does nothing: only Linux lets a process set its timers' slack.
func Relax() {}
