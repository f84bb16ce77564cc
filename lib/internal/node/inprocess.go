package node

import (
	"context"
	"io"

	"github.com/cep/cep/lib/internal/link"
)

// InProcess returns an operator that runs within the splitter's process. So a
// run without cep-split takes the same path as any other.
func InProcess(o OperatorOptions) Operator {
	return Operator{Connect: func(context.Context) (link.Conn, error) {
		laneIn, laneOut := io.Pipe()
		resultsIn, resultsOut := io.Pipe()
		output := func(bool) (io.Writer, error) { return resultsOut, nil }
		go func() {
			resultsOut.CloseWithError(Operate(context.Background(), laneIn, "the lane", output, o))
			laneIn.Close()
		}()
		return pipes{resultsIn, laneOut}, nil
	}}
}

type pipes struct {
	*io.PipeReader
	*io.PipeWriter
}

func (p pipes) CloseWrite() error { return p.PipeWriter.Close() }
func (p pipes) String() string    { return "this process" }
func (p pipes) Close() error {
	p.PipeWriter.Close()
	return p.PipeReader.Close()
}
