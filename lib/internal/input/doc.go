// Package input groups what cep-gen needs to make one numbered stream of events:
// source reads files, sockets and brokers, decode turns their text into events,
// scenario makes events from a seed, and order sorts them by time. Only source
// may read a clock or open anything, and nothing here may know of windows.
//
// A new log format goes in decode: its name in options.go, the function that
// cuts a line into fields in logs.go, its case in records.go, and how it is
// told from others in detect.go. A new place to read from goes in source.
package input
