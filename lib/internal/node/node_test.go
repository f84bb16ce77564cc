package node

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/rule"
	"github.com/cep/cep/lib/wire"
)

// live starts a splitter on an input that brings one event, and is then silent until stop is called.
func live(t *testing.T, interrupt context.Context, text string, results io.Writer, warn func(string, ...any)) (split *Split, stop func()) {
	t.Helper()
	rules, err := rule.Compile([]rule.Source{{Name: "test", Text: text}})
	if err != nil {
		t.Fatal(err)
	}
	in, out := io.Pipe()
	stopped := make(chan struct{})
	go func() {
		w := wire.NewWriter(out, wire.Header{})
		w.Write(event.Batch{Events: []event.Event{{Seq: 1, Time: 1, Shape: &event.Shape{Names: []string{"price"}}, Values: []event.Value{event.Int(1)}}}})
		w.Flush()
		<-stopped
		w.Stop()
		out.Close()
	}()
	events, err := readEvents(in, "test")
	if err != nil {
		t.Fatal(err)
	}
	split, err = StartSplit(interrupt, SplitOptions{
		Rules: rules, Input: events, Results: results, Wait: time.Minute, Warn: warn,
		Operators: []Operator{InProcess(OperatorOptions{Status: new(OperatorStatus)})},
	})
	if err != nil {
		t.Fatal(err)
	}
	return split, func() { close(stopped) }
}

func TestSilentInputStillWarnsOfFields(t *testing.T) {
	defer func(d time.Duration) { liveWarnings = d }(liveWarnings)
	liveWarnings = 20 * time.Millisecond
	warnings := make(chan string, 8)
	split, stop := live(t, t.Context(), "SEQUENCE (a) DEFINE a AS prize > 0 WITHIN 1s", io.Discard,
		func(format string, a ...any) { warnings <- fmt.Sprintf(format, a...) })
	done := make(chan error)
	go func() { done <- split.Run(t.Context()) }()
	select {
	case warning := <-warnings:
		if !strings.Contains(warning, "prize") {
			t.Errorf("got %q", warning)
		}
	case <-time.After(time.Minute):
		t.Error("no warning came")
	}
	stop()
	if err := <-done; err != nil {
		t.Error(err)
	}
}

// In a chain of pipelines, a later stage's input can begin after the interrupt.
func TestInputThatBeginsAfterTheInterruptDrains(t *testing.T) {
	interrupt, cancel := context.WithCancel(t.Context())
	cancel()
	var results bytes.Buffer
	split, stop := live(t, interrupt, "SEQUENCE (a) WITHIN 1s MEASURES 'mat' || 'ched' AS word", &results, t.Logf)
	stop()
	if err := split.Run(interrupt); err != nil || !strings.Contains(results.String(), "matched") {
		t.Errorf("got %v, and the results %q", err, &results)
	}
}
