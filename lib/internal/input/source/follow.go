package source

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cep/cep/lib/internal/input/decode"
)

// Follow returns the file at path as an input without end: it is read from its
// start, as it grows, and on through rotation and truncation.
func Follow(path string, o *decode.Options) (Origin, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || path == "-" {
		return File(path, o) // a pipe is followed anyway
	}
	origin := Origin{Name: path, Identity: "follow " + filepath.Base(path)}
	if info.Size() > 0 {
		origin.Next = Coming
	}
	origin.Open = func(ctx context.Context, position json.RawMessage) (Input, error) {
		var inner json.RawMessage
		at := followPosition{Inner: &inner}
		if err := readPosition(position, &at); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		f := &follower{ctx: ctx, path: path, options: o}
		if f.tail, err = findTail(ctx, path, at.Head); err != nil {
			return nil, err
		}
		f.inner, err = newContent(path, f.tail, o, f.tail.info.ModTime()).open(inner)
		return f, err
	}
	return origin, nil
}

type followPosition struct {
	Head  fingerprint `json:"head"`
	Inner any         `json:"inner"`
}

// follower reads one file after another, as each takes the place of the last.
type follower struct {
	ctx     context.Context
	path    string
	options *decode.Options
	tail    *tail
	inner   Input // nil between files
	state   decode.State
}

func (f *follower) Read() (Chunk, error) {
	if f.inner == nil {
		if err := f.openNext(); err != nil {
			return Chunk{}, err
		}
	}
	chunk, err := f.inner.Read()
	if state, isText := chunk.Position.(*decode.State); isText && err == io.EOF {
		f.inner, f.state, err = nil, state.Replaced(), nil
		chunk.Next = Unknown
	} else if chunk.Next == Unknown && f.tail.behind() {
		chunk.Next = Coming
	}
	chunk.Position = followPosition{f.tail.fingerprint(), chunk.Position}
	return chunk, err
}

func (f *follower) openNext() (err error) {
	next, missed := f.path, []string(nil)
	if f.tail.truncated {
		f.options.Warn("%s was truncated, and any lines that were not yet read are lost; reading it from its start", f.path)
	} else {
		next, missed = f.tail.successor()
	}
	for _, path := range missed {
		f.options.Warn("%s was rotated and compressed before its turn came, and is left out", path)
	}
	tail, err := openTail(f.ctx, f.path, next)
	if err != nil {
		return err
	}
	f.tail.Close()
	f.tail = tail
	f.inner, err = content{name: f.path, bytes: tail, options: f.options, state: f.state}.open(nil)
	return err
}

func (f *follower) Close() error { return f.tail.Close() }
