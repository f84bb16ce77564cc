//go:build !linux

package link

import "os"

// widen does nothing: only Linux lets a pipe's size be set.
func widen(*os.File) {}
