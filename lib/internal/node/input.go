package node

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/cep/cep/lib/internal/link"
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

// Events is a splitter's input.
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

func readEvents(stream io.ReadCloser, name string) (*Events, error) {
	reader, err := wire.NewReader(stream)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &Events{reader, stream, name}, nil
}
