// Package codec reads and writes event streams: in rows, as version 1, or in
// columns for one set of rules, as version 2. Package wire is its public face,
// and docs/stream-format.md has the bytes. It has no clock and no goroutine.
package codec

import (
	"errors"

	"github.com/cep/cep/lib/internal/stream/frame"
)

// ErrStopped ends a stream whose source was interrupted.
var ErrStopped = errors.New("the stream was stopped")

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
	Rules          []Rules `json:"rules,omitempty"` // the stream holds only what these use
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
	shapeFrame   = "shape"
	eventsFrame  = "events"
	columnsFrame = "columns"
	markFrame    = "mark"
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
