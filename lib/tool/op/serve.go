package op

import (
	"cmp"
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/cep/cep/lib/internal/cli/command"
	"github.com/cep/cep/lib/internal/runtime/node"
	"github.com/cep/cep/lib/internal/system/link"
)

// maxServed bounds the lanes that a listening operator serves at once. It
// takes more than one so that a dead splitter's link does not hold up the next.
const maxServed = 64

// serve answers lanes until it is interrupted. A run that fails does not end it.
func serve(interrupt context.Context, address, output string, links link.Options, settings node.OperatorOptions) error {
	listener, err := link.ListenStreams(address, links)
	if err != nil {
		return err
	}
	defer listener.Close()
	var runs errgroup.Group
	runs.SetLimit(maxServed)
	for {
		conn, err := listener.Next(interrupt)
		if interrupt.Err() != nil {
			listener.Close()
			return runs.Wait()
		} else if err != nil {
			return err
		}
		runs.Go(func() error {
			defer conn.Close()
			if err := answer(interrupt, conn, output, links, settings); err != nil {
				command.Warn("%v", err)
			}
			return nil
		})
	}
}

// answer serves one lane. The results of a one-way lane go to the output, which is opened anew for each.
func answer(interrupt context.Context, conn link.Conn, output string, links link.Options, settings node.OperatorOptions) error {
	var opened io.WriteCloser
	err := node.Operate(interrupt, conn, conn.String(), func(twoWay bool) (_ io.Writer, err error) {
		if twoWay {
			return conn, nil
		}
		if err = command.BinaryOutput(output, "give -o the place for the results of one-way lanes"); err == nil {
			opened, err = link.Create(interrupt, output, links)
		}
		return opened, err
	}, settings)
	if opened == nil {
		return err
	}
	conn.Close()
	return cmp.Or(err, opened.Close())
}
