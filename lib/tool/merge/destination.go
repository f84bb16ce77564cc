package merge

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/cep/cep/lib/internal/connector"
	"github.com/cep/cep/lib/internal/sink"
)

// sinkFlags defines what openSink reads, besides --to.
func sinkFlags() []cli.Flag { return connector.Flags() }

// openSink opens standard output, a file, tcp://, kafka:// or nats://.
func openSink(ctx context.Context, c *cli.Context, dest string, o sink.Options) (sink.Sink, error) {
	return connector.OpenSink(ctx, c, dest, o)
}
