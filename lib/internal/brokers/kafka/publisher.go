package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cep/cep/lib/internal/brokers/broker"
)

// IDHeader carries a message's id, by which a reader drops what a restart sent twice.
const IDHeader = "cep-id"

// bufferedBytes bounds the messages that wait for the broker.
const bufferedBytes = 16 << 20

// publisher leaves retries to the client, whose idempotent producer neither
// doubles nor reorders a partition's messages.
type publisher struct {
	*topic
	timeout time.Duration
	failure atomic.Pointer[error]
}

// NewPublisher connects to a topic, which must exist.
func NewPublisher(ctx context.Context, a broker.Address, access broker.Access) (broker.Publisher, error) {
	t, err := connect(ctx, a, access,
		kgo.DefaultProduceTopic(a.Topic), kgo.RequiredAcks(kgo.AllISRAcks()), kgo.MaxBufferedBytes(bufferedBytes),
		// Without the second option, the client waits for ever on a message that may have arrived.
		kgo.RecordDeliveryTimeout(max(access.Timeout, time.Second)), kgo.AllowIdempotentProduceCancellation())
	if err != nil {
		return nil, err
	}
	return &publisher{topic: t, timeout: access.Timeout}, nil
}

func (p *publisher) Identity() string { return p.identity }

func (p *publisher) Publish(m broker.Outgoing) error {
	record := &kgo.Record{Key: m.Key, Value: m.Body, Headers: []kgo.RecordHeader{{Key: IDHeader, Value: []byte(m.ID)}}}
	p.client.Produce(context.Background(), record, p.settled)
	return p.err()
}

func (p *publisher) settled(r *kgo.Record, err error) {
	switch {
	case err == nil:
		return
	case errors.Is(err, kerr.MessageTooLarge):
		err = fmt.Errorf("a message of %d bytes is too large; have MEASURES give less: %w", len(r.Value), err)
	case errors.Is(err, kgo.ErrRecordTimeout):
		err = fmt.Errorf("the broker has failed for %s (--broker-timeout): %w", p.timeout, err)
	default:
		err = explain(err)
	}
	failure := err
	p.failure.CompareAndSwap(nil, &failure)
}

func (p *publisher) err() error {
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (p *publisher) Wait() error {
	if err := p.client.Flush(context.Background()); err != nil {
		return err
	}
	return p.err()
}

func (p *publisher) Close() { p.client.Close() }
