package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/cep/cep/lib/internal/brokers/broker"
)

// The times that ask ListOffsets for the ends of a partition.
const (
	oldest = -2
	newest = -1
)

// fetchBytes bounds what a partition reads ahead, before decompression.
const fetchBytes = 512 << 10

// partition has a client of its own, which stops fetching while nobody reads.
// So one that is ahead in time neither fills memory nor delays the others.
type partition struct {
	*topic
	number  int32
	timeout time.Duration
	release func()

	// watches is set on one partition of a topic that is read whole, to notice new ones.
	watches bool
	watched time.Time

	fetcher *kgo.Client
	next    int64
	end     int64     // as last heard
	moved   time.Time // when a Read last gave messages, or found none to give
}

// Open returns a log for each of the partitions, or for all if there are none.
func Open(ctx context.Context, a broker.Address, access broker.Access, numbers []int32) ([]broker.Log, error) {
	t, err := connect(ctx, a, access)
	if err != nil {
		return nil, err
	}
	whole := numbers == nil
	if numbers, err = t.choose(numbers); err != nil {
		t.client.Close()
		return nil, err
	}
	var open sync.WaitGroup
	logs := make([]broker.Log, len(numbers))
	for i, number := range numbers {
		open.Add(1)
		logs[i] = &partition{topic: t, number: number, timeout: access.Timeout, release: sync.OnceFunc(open.Done), watches: whole && i == 0}
	}
	go func() {
		open.Wait()
		t.client.Close()
	}()
	return logs, nil
}

func (t *topic) choose(numbers []int32) ([]int32, error) {
	if numbers != nil {
		if last := numbers[len(numbers)-1]; last >= t.partitions {
			return nil, fmt.Errorf("--partitions names %d, but the topic has partitions 0-%d", last, t.partitions-1)
		}
		return numbers, nil
	}
	if t.partitions > broker.MaxPartitions {
		return nil, broker.ErrTooManyPartitions
	}
	for number := range t.partitions {
		numbers = append(numbers, number)
	}
	return numbers, nil
}

func (p *partition) Name() string     { return fmt.Sprintf("%s/%d", p.name, p.number) }
func (p *partition) Identity() string { return fmt.Sprintf("%s %d", p.identity, p.number) }

func (p *partition) End(ctx context.Context) (int64, error) { return p.offsetAt(ctx, newest) }

func (p *partition) Find(ctx context.Context, t time.Time) (int64, error) {
	// The end comes first, or a message between the two requests would be missed.
	end, err := p.End(ctx)
	if err != nil {
		return 0, err
	}
	offset, err := p.offsetAt(ctx, max(t.Add(time.Millisecond-1).UnixMilli(), 0))
	if offset < 0 {
		offset = end
	}
	return offset, err
}

func (p *partition) offsetAt(ctx context.Context, millis int64) (offset int64, err error) {
	err = p.retry(ctx, func() error {
		wanted := kmsg.NewListOffsetsRequestTopicPartition()
		wanted.Partition, wanted.Timestamp = p.number, millis
		request := kmsg.NewPtrListOffsetsRequest()
		request.IsolationLevel = 1 // committed messages only
		request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: p.name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{wanted}}}
		response, err := p.request(ctx, request)
		if err != nil {
			return err
		}
		for _, t := range response.(*kmsg.ListOffsetsResponse).Topics {
			for _, found := range t.Partitions {
				offset = found.Offset
				return kerr.ErrorForCode(found.ErrorCode)
			}
		}
		return kerr.UnknownTopicOrPartition
	})
	return offset, err
}

func (p *partition) retry(ctx context.Context, try func() error) error {
	return broker.Retry(ctx, p.timeout, func() error {
		err := try()
		if refusal := new(kerr.Error); errors.As(err, &refusal) && !refusal.Retriable {
			return broker.GiveUp(explain(err))
		}
		return err
	})
}

// check learns the partition's ends, and refuses to go on if p.next is outside them.
func (p *partition) check(ctx context.Context) error {
	first, err := p.offsetAt(ctx, oldest)
	if err != nil {
		return err
	}
	if p.end, err = p.End(ctx); err != nil {
		return err
	}
	if p.next == broker.Earliest && first >= p.end {
		p.next = p.end
	}
	return broker.CheckOffset(p.next, first, p.end)
}

func (p *partition) Seek(ctx context.Context, offset int64) error {
	p.next = offset
	err := p.check(ctx)
	if err != nil {
		return err
	}
	start := kgo.NoResetOffset().AtStart() // without AtStart the client starts at the end, despite its documentation
	if p.next != broker.Earliest {
		start = start.At(p.next)
	}
	p.fetcher, err = p.newClient(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{p.name: {p.number: start}}), kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchMaxBytes(fetchBytes), kgo.FetchMaxPartitionBytes(fetchBytes), kgo.DisableFetchSessions(),
		// A transaction's marker may be the last record, and the end would never be reached without it.
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	return err
}

func (p *partition) Read(ctx context.Context) (broker.Page, error) {
	if p.moved.IsZero() {
		if p.moved = time.Now(); p.next == p.end {
			return broker.Page{Next: p.next, CaughtUp: true}, nil
		}
	}
	if err := p.watch(ctx); err != nil {
		return broker.Page{}, err
	}
	before := p.next
	page, err := p.poll(ctx)
	if err == nil && p.next == before {
		// The client retries a lost broker for ever, and says nothing.
		err = p.check(ctx)
	}
	page.Next, page.CaughtUp = p.next, p.next >= p.end
	if p.next != before || page.CaughtUp {
		p.moved = time.Now()
	} else if err == nil && time.Since(p.moved) > p.timeout+2*broker.PollWait {
		err = fmt.Errorf("the broker has messages up to offset %d, but has sent none for %s (--broker-timeout)", p.end, p.timeout)
	}
	return page, err
}

func (p *partition) Probe(ctx context.Context) (broker.Page, error) {
	err := p.check(ctx)
	p.moved = time.Now()
	return broker.Page{Next: p.next, CaughtUp: p.next >= p.end}, err
}

func (p *partition) poll(ctx context.Context) (page broker.Page, err error) {
	wait, cancel := context.WithTimeout(ctx, broker.PollWait)
	defer cancel()
	fetches := p.fetcher.PollFetches(wait)
	for _, failure := range fetches.Errors() {
		if errors.Is(failure.Err, kerr.OffsetOutOfRange) {
			if err := p.check(ctx); err != nil {
				return page, err
			}
		}
		if !errors.Is(failure.Err, context.DeadlineExceeded) && !kerr.IsRetriable(failure.Err) {
			return page, failure.Err
		}
	}
	fetches.EachPartition(func(f kgo.FetchTopicPartition) {
		if len(f.Records) == 0 || err != nil {
			return
		}
		// If retention has deleted the first offset, the client skips ahead in silence.
		if f.Records[0].Offset > p.next {
			err = broker.CheckOffset(p.next, f.LogStartOffset, f.HighWatermark)
		}
		p.next, p.end = f.Records[len(f.Records)-1].Offset+1, f.LastStableOffset
		for _, r := range f.Records {
			// A record without a value deletes a key, and is no event.
			if !r.Attrs.IsControl() && r.Value != nil {
				page.Messages = append(page.Messages, broker.Message{Offset: r.Offset, Time: r.Timestamp.UnixNano(), Body: r.Value})
			}
		}
	})
	return page, err
}

// watch fails when the topic has grown, since the new partitions would go unread.
func (p *partition) watch(ctx context.Context) error {
	if !p.watches || time.Since(p.watched) < broker.PollWait {
		return nil
	}
	p.watched = time.Now()
	return p.retry(ctx, func() error {
		_, partitions, err := p.describe(ctx)
		if err == nil && partitions > p.partitions {
			return broker.GiveUp(fmt.Errorf("the topic has grown from %d partitions to %d; finish this run with --partitions 0-%d, or start a new one", p.partitions, partitions, p.partitions-1))
		}
		return err
	})
}

func (p *partition) Close() {
	if p.fetcher != nil {
		p.fetcher.Close()
	}
	p.release()
}
