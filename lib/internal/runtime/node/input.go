package node

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/window"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/stream/frame"
	"github.com/cep/cep/lib/internal/stream/render"
	"github.com/cep/cep/lib/internal/system/link"
	"github.com/cep/cep/lib/wire"
)

// OpenInput opens a file, or standard input for "-" or "", and returns its name for messages.
func OpenInput(path string) (io.ReadCloser, string, error) {
	if path == "" || path == "-" {
		return os.Stdin, "standard input", nil
	}
	f, err := os.Open(path)
	return f, path, err
}

// Events is the input of a splitter, or of an operator that has none.
type Events struct {
	*wire.Reader
	io.Closer
	Name string
}

// OpenEvents waits for the start of the event stream in a file, as OpenInput takes it.
func OpenEvents(ctx context.Context, path string) (*Events, error) {
	over, release := graceOver(ctx, splitGrace)
	defer release()
	return unless(over, func() (*Events, error) {
		stream, name, err := OpenInput(path)
		if err != nil {
			return nil, err
		}
		return readEvents(stream, name)
	})
}

// AcceptEvents waits for the first connection that brings events.
func AcceptEvents(ctx context.Context, listener *link.Listener, warn func(string, ...any)) (*Events, error) {
	for {
		conn, err := listener.Next(ctx)
		if ctx.Err() != nil {
			return nil, errInterrupted
		} else if err != nil {
			return nil, err
		}
		events, err := readEvents(conn, conn.String())
		if err == nil {
			return events, nil
		}
		warn("refused %v", err)
		conn.Close()
	}
}

// newFinder binds the rules to the input.
func (e *Events) newFinder(rules *rule.Set) (*window.Finder, error) {
	header := e.Header()
	zone, err := render.Zone(header.Zone)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.Name, err)
	}
	return window.NewFinder(rules, window.Options{Zone: zone, Fields: header.Fields, OpenFrom: header.OpenFrom})
}

const (
	// Input that is never idle is flushed after so many events.
	flushEvents = 64 << 10

	// A pause in input that is all at hand is most often just the pipe's. A
	// flush wakes every later process, so it waits to see whether the pause lasts.
	finitePause = 10 * time.Millisecond
)

// each gives take every batch until the input ends, and returns why it did. It
// calls flush, perhaps from another goroutine, when what has gathered should go on.
func (e *Events) each(take func(event.Batch) error, flush func()) error {
	pause := time.AfterFunc(math.MaxInt64, flush)
	defer pause.Stop()
	for unflushed := 0; ; {
		batch, err := e.Read()
		if err == io.EOF || err == wire.ErrStopped {
			e.Close() // a sender waits for this
			return err
		} else if err != nil {
			return fmt.Errorf("%s: %w", e.Name, err)
		}
		if err := take(batch); err != nil {
			return err
		}
		switch unflushed += len(batch.Events); {
		case unflushed >= flushEvents || !e.Ready() && !e.Header().Finite:
			unflushed = 0
			flush()
		case !e.Ready():
			pause.Reset(finitePause)
		}
	}
}

// lastFrame returns the name of the frame that follows such an end of the input, or "" if that is a failure.
func lastFrame(inputErr error) string {
	switch inputErr {
	case io.EOF:
		return frame.End
	case wire.ErrStopped:
		return frame.Stopped
	}
	return ""
}

func readEvents(stream io.ReadCloser, name string) (*Events, error) {
	reader, err := wire.NewReader(stream)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &Events{reader, stream, name}, nil
}
