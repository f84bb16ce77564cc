package node

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/system/link"
	"github.com/cep/cep/lib/wire"
)

// runs are the two ways to match an event stream.
var runs = map[string]func(context.Context, *Events, *rule.Set, io.Writer, func(string, ...any)) error{
	"alone": func(interrupt context.Context, input *Events, rules *rule.Set, out io.Writer, warn func(string, ...any)) error {
		return OperateAlone(interrupt, input, rules, out, OperatorOptions{Status: new(OperatorStatus), Warn: warn})
	},
	"split": func(interrupt context.Context, input *Events, rules *rule.Set, out io.Writer, warn func(string, ...any)) error {
		split, err := StartSplit(interrupt, SplitOptions{
			Rules: rules, Input: input, Results: out, Wait: time.Minute, Warn: warn, Operators: []Operator{{Name: "test", Connect: connectInProcess}},
		})
		if err != nil {
			return err
		}
		return split.Run(interrupt)
	},
}

// live returns rules, and an input that brings one event and is then silent until stop is called.
func live(t *testing.T, text string) (_ *Events, _ *rule.Set, stop func()) {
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
	return events, rules, func() { close(stopped) }
}

func connectInProcess(context.Context) (link.Conn, error) {
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		output := func(bool) (io.Writer, error) { return far, nil }
		Operate(context.Background(), far, "the lane", output, OperatorOptions{Status: new(OperatorStatus)})
	}()
	return pipe{near}, nil
}

type pipe struct{ net.Conn }

func (pipe) CloseWrite() error { return nil }
func (pipe) String() string    { return "this process" }

func TestSilentInputStillWarnsOfFields(t *testing.T) {
	defer func(d time.Duration) { liveWarnings = d }(liveWarnings)
	liveWarnings = 20 * time.Millisecond
	for name, run := range runs {
		warnings, done := make(chan string, 8), make(chan error)
		input, rules, stop := live(t, "SEQUENCE (a) DEFINE a AS prize > 0 WITHIN 1s")
		go func() {
			done <- run(t.Context(), input, rules, io.Discard, func(format string, a ...any) { warnings <- fmt.Sprintf(format, a...) })
		}()
		select {
		case warning := <-warnings:
			if !strings.Contains(warning, "prize") {
				t.Errorf("%s: got %q", name, warning)
			}
		case <-time.After(time.Minute):
			t.Errorf("%s: no warning came", name)
		}
		stop()
		if err := <-done; err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// In a chain of pipelines, a later stage's input can begin after the interrupt.
func TestInputThatBeginsAfterTheInterruptDrains(t *testing.T) {
	interrupt, cancel := context.WithCancel(t.Context())
	cancel()
	for name, run := range runs {
		var results bytes.Buffer
		input, rules, stop := live(t, "SEQUENCE (a) WITHIN 1s MEASURES 'mat' || 'ched' AS word")
		stop()
		if err := run(interrupt, input, rules, &results, t.Logf); err != nil || !strings.Contains(results.String(), "matched") {
			t.Errorf("%s: got %v, and the results %q", name, err, &results)
		}
	}
}
