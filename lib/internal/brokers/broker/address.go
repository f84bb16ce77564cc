// Package broker is what Kafka and NATS JetStream have in common: addresses,
// credentials, a Log to read, and a sink over a Publisher. It links no client.
package broker

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The schemes of an Address.
const (
	Kafka = "kafka"
	NATS  = "nats"
)

// Address is kafka://SERVER,…/TOPIC or nats://SERVER,…/SUBJECT.
type Address struct {
	Scheme  string
	Servers []string
	Topic   string
}

// Is reports whether an input or a destination names a broker.
func Is(name string) bool {
	return strings.HasPrefix(name, Kafka+"://") || strings.HasPrefix(name, NATS+"://")
}

// Parse reads an address. Its errors never repeat what may be a password.
func Parse(text string) (Address, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	if strings.ContainsAny(rest, "@?") {
		return Address{}, fmt.Errorf("%s://…: an address takes no credentials or options, since any user can see a command line; use the environment or --broker-credentials", scheme)
	}
	servers, topic, _ := strings.Cut(rest, "/")
	a := Address{Scheme: scheme, Servers: strings.Split(servers, ","), Topic: topic}
	if topic == "" || slices.Contains(a.Servers, "") {
		return Address{}, fmt.Errorf("%s: a server or the topic is missing; write kafka://HOST:PORT/TOPIC or nats://HOST:PORT/SUBJECT", text)
	}
	return a, nil
}

func (a Address) String() string {
	return a.Scheme + "://" + strings.Join(a.Servers, ",") + "/" + a.Topic
}

// MaxPartitions bounds what one source reads, for each partition has its own buffers.
const MaxPartitions = 1024

// ErrTooManyPartitions refuses more than MaxPartitions.
var ErrTooManyPartitions = errors.New("one source reads at most " + strconv.Itoa(MaxPartitions) + " partitions; share them among pipelines with --partitions")

// ParsePartitions reads a list such as 0,2,4-7, and returns it in order.
func ParsePartitions(text string) ([]int32, error) {
	var list []int32
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(part), "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 31)
		last, lastErr := strconv.ParseUint(to, 10, 31)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, fmt.Errorf("%.40q is not a partition or a range; write a list such as 0,2,4-7", part)
		}
		for n := first; n <= last; n++ {
			if list = append(list, int32(n)); len(list) > MaxPartitions {
				return nil, ErrTooManyPartitions
			}
		}
	}
	slices.Sort(list)
	return slices.Compact(list), nil
}
