//go:build !linux

package link

import "os"

// widen does nothing: only Linux lets a pipe's size be set.
func widen(*os.File) {}

// unread returns 0: only Linux tells a pipe's writer how much waits in it.
func unread(*os.File) int { return 0 }
