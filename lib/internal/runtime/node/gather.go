package node

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/cep/cep/lib/internal/engine/protocol"
	"github.com/cep/cep/lib/internal/stream/frame"
	"github.com/cep/cep/lib/internal/system/link"
)

// Results is the results streams of one run, one for each of its lanes.
type Results struct {
	Header protocol.ResultsHeader // of the first that came
	inputs []*resultsInput        // by lane
	have   int
}

type resultsInput struct {
	name   string
	stream io.ReadCloser
	frames *frame.Reader
	header protocol.ResultsHeader
}

func openResults(name string, stream io.ReadCloser) (in *resultsInput, err error) {
	in = &resultsInput{name: name, stream: stream}
	if in.frames, err = openStream(stream, frame.Results, &in.header); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return in, nil
}

func (r *Results) add(in *resultsInput) error {
	h := &in.header
	if h.Lane < 0 || h.Lane >= h.Lanes || h.Lanes > protocol.MaxLanes {
		return fmt.Errorf("%s: it claims to be lane %d of %d", in.name, h.Lane+1, h.Lanes)
	}
	if r.have == 0 {
		r.Header, r.inputs = *h, make([]*resultsInput, h.Lanes)
	}
	if h.ID != r.Header.ID || h.Lanes != r.Header.Lanes {
		return fmt.Errorf("%s: these are the results of another run than those of %s", in.name, r.inputs[r.Header.Lane].name)
	}
	if twin := r.inputs[h.Lane]; twin != nil {
		return fmt.Errorf("%s: it is lane %d, and so is %s", in.name, h.Lane+1, twin.name)
	}
	r.inputs[h.Lane] = in
	r.have++
	return nil
}

// missing returns an error if a lane has no input.
func (r *Results) missing(advice string) error {
	for lane, in := range r.inputs {
		if in == nil {
			return fmt.Errorf("the run has %d lanes, and the results of lane %d are missing; %s", len(r.inputs), lane+1, advice)
		}
	}
	return nil
}

// Gather opens the named inputs all at once, because a FIFO waits for its writer.
func Gather(interrupt context.Context, paths []string) (*Results, error) {
	over, release := graceOver(interrupt, mergeGrace)
	defer release()
	inputs, done := make([]*resultsInput, len(paths)), make(chan error, len(paths))
	for i, path := range paths {
		go func() {
			stream, name, err := OpenInput(path)
			if err == nil {
				inputs[i], err = openResults(name, stream)
			}
			done <- err
		}()
	}
	for range paths {
		if _, err := unless(over, func() (any, error) { return nil, <-done }); err != nil {
			return nil, err
		}
	}
	r := new(Results)
	for _, in := range inputs {
		if err := r.add(in); err != nil {
			return nil, err
		}
	}
	return r, r.missing("give one input for each lane")
}

// GatherFrom accepts results until it has each lane of the run that connects
// first. It waits for that one without limit, and so long for the rest.
func GatherFrom(ctx context.Context, listener *link.Listener, wait time.Duration, warn func(string, ...any)) (*Results, error) {
	r := new(Results)
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	for r.have == 0 || r.have < len(r.inputs) {
		conn, err := listener.Next(waiting)
		switch {
		case err == nil:
		case ctx.Err() != nil:
			return nil, errInterrupted
		case waiting.Err() != nil:
			return nil, r.missing(fmt.Sprintf("they did not come within --wait %v", wait))
		default:
			return nil, err
		}
		in, err := openResults(conn.String(), conn)
		if err == nil {
			err = r.add(in)
		}
		if err != nil {
			warn("refused %v", err)
			conn.Close()
		} else if r.have == 1 {
			time.AfterFunc(wait, cancel)
		}
	}
	return r, nil
}
