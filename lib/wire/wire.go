// Package wire reads and writes event streams: what cep-gen writes, what
// cep-split reads, and what `cep-merge --to cep` writes. With it a Go program
// can be a pipeline's source or its sink. docs/stream-format.md has the bytes.
package wire

import (
	"errors"

	"github.com/cep/cep/lib/internal/stream/frame"
)

// Version is the stream format that this package writes, and the latest that it reads.
const Version = frame.Version

// Errors that Reader.Read returns.
var (
	// ErrStopped ends a stream whose source was interrupted. All that was
	// read is good, but the input has not ended.
	ErrStopped = errors.New("the stream was stopped")

	// ErrCutOff is wrapped by the error for a stream without its last frame.
	ErrCutOff = frame.ErrCutOff
)

// Header describes an event stream. The zero Header is a good one.
type Header struct {
	// Fields lists every field that any event has, if that is known up
	// front. A rule that names another is then refused before any work.
	Fields []string `json:"fields,omitempty"`

	// Zone is the time zone of hour() and of printed times: an IANA name, or
	// an offset such as "+05:30". Empty means UTC.
	Zone string `json:"zone,omitempty"`

	// Speed says that the events are paced at so many times real time.
	Speed float64 `json:"speed,omitempty"`

	// Finite says that the input is all at hand, so that no reader waits for
	// a match in real time. Output may then be cut by its content alone.
	Finite bool `json:"finite,omitempty"`

	// Input identifies the input of a source that can resume, so that a
	// checkpoint of another input is refused.
	Input string `json:"input,omitempty"`

	// OpenFrom is set on a resumed stream, from the checkpoint. Events with
	// a lower Seq are sent only for rules to look back at, and open no window.
	OpenFrom uint64 `json:"open_from,omitempty"`
}

type head struct {
	frame.Preamble `json:",inline"`
	Header         `json:",inline"`
}

type shape struct {
	ID     int      `json:"id"`
	Source string   `json:"source,omitempty"`
	Names  []string `json:"names"`
}

type end struct {
	Complete bool `json:"complete,omitempty"`
}

const (
	shapeFrame  = "shape"
	eventsFrame = "events"
	markFrame   = "mark"
)

// A reader holds at most so many shapes, with so many bytes of names in all.
// A writer that needs more starts again from shape 0, which forgets the rest.
const (
	maxShapes     = 4096
	maxShapeBytes = 4 << 20
)

func (s *shape) size() int {
	size := len(s.Source)
	for _, name := range s.Names {
		size += 16 + len(name)
	}
	return size
}
