package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/wire"
)

func (b *bench) response() {
	var tails []time.Duration
	for range b.rounds {
		delays := b.delays(100_000, 5*time.Second)
		tails = append(tails, delays[len(delays)*99/100])
	}
	slices.Sort(tails)
	b.report(fmt.Sprintf("at 100,000 events a second, p99 from a match's last event to its line (the worst round: %.1f ms)", tails[len(tails)-1].Seconds()*1000),
		tails[len(tails)/2].Seconds()*1000, 10, " ms")

	slowest := time.Duration(0)
	for _, tool := range []string{"cep-gen", "cep-split", "cep-op", "cep-merge", "cep-model"} {
		slowest = max(slowest, medians(4*b.rounds, job{stages: []stage{{tool, "--version"}}})[0].wall)
	}
	b.report("the slowest tool starts and exits in", slowest.Seconds()*1000, 20, " ms")

	const idle = 20 * time.Second
	in, feed := pipe()
	wait := start(in, must(os.Create(os.DevNull)), read("-"), stage{"cep-split", "-n", "2", "-q", b.rule("chain")}, toCSV)
	fmt.Fprint(feed, "ts,symbol,price,volume\n1,S00,100,1000\n")
	time.Sleep(idle)
	feed.Close()
	b.report("an idle pipeline of five processes, over 20 s and with its start, of a core", 100*wait().cpu.Seconds()/idle.Seconds(), 1, "%")
}

// delays paces ticks into chain's pipeline, and returns each match's delay, sorted.
func (b *bench) delays(rate int, length time.Duration) (delays []time.Duration) {
	in, feed := pipe()
	matches, out := pipe()
	wait := start(in, out, stage{"cep-split", "-n", "2", "-q", b.rule("chain")}, stage{"cep-merge"})
	events := wire.NewWriter(feed, wire.Header{})
	check(events.Flush())
	time.Sleep(time.Second / 2) // start-up has its own figure

	began, fed := time.Now(), make(chan error, 1)
	go func() {
		defer feed.Close()
		fed <- pace(events, rate, length, began)
	}()
	for lines := bufio.NewScanner(matches); lines.Scan(); {
		now := time.Since(began)
		var match struct{ T3 time.Duration }
		check(json.Unmarshal(lines.Bytes(), &match))
		delays = append(delays, now-match.T3)
	}
	check(<-fed)
	wait()
	slices.Sort(delays)
	return delays
}

// pace writes the ticks that are due, each millisecond. A tick's ts is the time at which it is written.
func pace(events *wire.Writer, rate int, length time.Duration, began time.Time) error {
	shape := &event.Shape{Names: []string{"ts", "symbol", "price", "volume"}}
	random := rand.New(rand.NewPCG(1, 1))
	var prices [100]int64
	for sent := int64(0); time.Since(began) < length; time.Sleep(time.Millisecond) {
		var batch event.Batch
		for now := time.Since(began); float64(sent) < now.Seconds()*float64(rate); sent++ {
			symbol := random.IntN(len(prices))
			prices[symbol] += random.Int64N(21) - 10
			batch.Events = append(batch.Events, event.Event{Time: sent * 1e6, Shape: shape, Values: []event.Value{
				event.Int(int64(now)), event.Int(int64(symbol)), event.Int(prices[symbol]), event.Int(1 + random.Int64N(1000)),
			}})
		}
		if err := events.Write(batch); err != nil {
			return err
		}
		if err := events.Flush(); err != nil {
			return err
		}
	}
	return events.End(false)
}
