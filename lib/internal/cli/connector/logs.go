package connector

import (
	"context"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/cep/cep/lib/internal/brokers/broker"
	"github.com/cep/cep/lib/internal/brokers/kafka"
	"github.com/cep/cep/lib/internal/brokers/nats"
	"github.com/cep/cep/lib/internal/cli/command"
)

// OpenLogs returns the logs at an address: those of a list of partitions such as 0,2,4-7, or all.
func OpenLogs(ctx context.Context, c *cli.Context, name, partitions string) ([]broker.Log, error) {
	a, access, err := access(c, name)
	if err != nil {
		return nil, err
	}
	var numbers []int32
	if partitions != "" {
		if numbers, err = broker.ParsePartitions(partitions); err != nil {
			return nil, command.Usage("--partitions: %v", err)
		}
	}
	open := nats.Open
	if a.Scheme == broker.Kafka {
		open = kafka.Open
	}
	logs, err := open(ctx, a, access, numbers)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a, err)
	}
	return logs, nil
}
