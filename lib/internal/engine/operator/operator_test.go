package operator

import (
	"io"
	"slices"
	"testing"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/window"
	"github.com/cep/cep/lib/internal/lang/rule"
)

// One event completes 20,000 matches here, in one call into the matcher.
func TestWorkStopsWhenTheReaderHasGone(t *testing.T) {
	const windows = 20_000
	rules, err := rule.Compile([]rule.Source{{Name: "test", Text: "SEQUENCE (a, b) DEFINE a AS n = 1, b AS n = 2 WITHIN 1h MEASURES a.n AS n"}})
	if err != nil {
		t.Fatal(err)
	}
	finder, err := window.NewFinder(rules, window.Options{})
	if err != nil {
		t.Fatal(err)
	}
	a := NewAlone(Config{Rules: rules, Stopwatch: func() time.Duration { return 0 }, Send: func([]byte) error { return io.ErrClosedPipe }}, finder)
	var batch event.Batch
	for i, shape := range slices.Repeat([]*event.Shape{{Names: []string{"n"}}}, windows+1) {
		batch.Events = append(batch.Events, event.Event{Seq: uint64(i + 1), Shape: shape, Values: []event.Value{event.Int(int64(1 + i/windows))}})
	}
	if err := a.Handle(batch); err != io.ErrClosedPipe {
		t.Errorf("got %v", err)
	}
	if opener, kept := a.op.last.Opener, a.op.size(); opener == 0 || opener > windows/2 || kept > 0 {
		t.Errorf("it went on to the window of event %d, and keeps %d bytes of results", opener, kept)
	}
	if err := a.Flush(); err != io.ErrClosedPipe {
		t.Errorf("a later flush gives %v", err)
	}
}
