// Package stream groups what every tool must write and read alike: the envelope
// of a stream (frame), values as text (render) and the checkpoint file
// (checkpoint). Nothing here may know of rules or windows, read a clock or open a file.
package stream
