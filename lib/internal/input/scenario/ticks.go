package scenario

import (
	"fmt"
	"math/rand"
	"time"

	"github.com/cep/cep/lib/event"
)

const (
	symbols    = 100
	firstPrice = 100_000
	maxStep    = 10
	maxVolume  = 1000
)

// ticks come evenly spaced, and ts is the time in milliseconds.
type ticks struct {
	random *rand.Rand
	gap    float64 // nanoseconds
	count  int64
	names  [symbols]event.Value
	prices [symbols]int64
}

func newTicks(seed int64, rate float64) process {
	t := &ticks{random: rand.New(rand.NewSource(seed)), gap: float64(time.Second) / rate}
	for i := range symbols {
		t.names[i], t.prices[i] = event.Text(fmt.Sprintf("S%02d", i)), firstPrice
	}
	return t
}

func (t *ticks) next(values []event.Value) time.Duration {
	t.count++
	now := time.Duration(float64(t.count) * t.gap)
	symbol := t.random.Intn(symbols)
	t.prices[symbol] += int64(t.random.Intn(2*maxStep+1) - maxStep)
	values[0], values[1], values[2] = event.Int(now.Milliseconds()), t.names[symbol], event.Int(t.prices[symbol])
	values[3] = event.Int(int64(1 + t.random.Intn(maxVolume)))
	return now
}
