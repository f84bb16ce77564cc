package command

import (
	"os"
	"runtime/debug"

	"github.com/urfave/cli/v2"
)

// headroom is never touched, so it takes no memory, but the collector counts it
// as live. That spaces out collections where a small heap turns over fast.
const headroom = 12 << 20

// leastLimit is about what a tool takes with no work. Below it the collector would only spin.
const leastLimit = 40 << 20

// limitMemory has the collector work harder as the process nears its --memory,
// so that garbage does not carry it past. The headroom in the collector's
// count stands in for the program's code, which is not in it.
func limitMemory(c *cli.Context) error {
	if limit, ok := c.Generic("memory").(*size); ok && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(int64(*limit), leastLimit))
	}
	return nil
}
