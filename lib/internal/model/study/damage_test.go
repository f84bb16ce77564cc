package study

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/cep/cep/lib/internal/engine/trace"
	"github.com/cep/cep/lib/internal/model/sim"
	"github.com/cep/cep/lib/internal/stream/frame"
)

func recording(name string, length time.Duration) []byte {
	c := sim.Config{Instances: 3, Record: true}
	c.Options.Bound = 300 * time.Millisecond
	return must(sim.Run(must(sim.Reference(name, 1, length, 0)), c)).Recording
}

func read(data []byte, maxRows int) (*trace.Trace, error) {
	frames, err := frame.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return trace.Read(frames, maxRows)
}

func TestPartOfATraceIsUsed(t *testing.T) {
	data := recording("faces", 10*time.Minute)
	whole := must(read(data, 1e9))
	for want, part := range map[error]*trace.Trace{frame.ErrCutOff: must(read(data[:len(data)/2], 1e9)), trace.ErrLong: must(read(data, 100))} {
		if n := len(part.Arrivals); !errors.Is(part.Partial, want) || n >= len(whole.Arrivals) || part.Arrivals[n-1] != whole.Arrivals[n-1] {
			t.Errorf("%d arrivals of %d: %v", n, len(whole.Arrivals), part.Partial)
		}
		if _, err := NewJob(part); err != nil || whole.Partial != nil {
			t.Error(err, whole.Partial)
		}
	}
	if _, err := read(data[:300], 1e9); !errors.Is(err, frame.ErrCutOff) {
		t.Errorf("a trace without events: %v", err)
	}
}

// FuzzTrace holds that whatever is taken for a trace can be studied and simulated.
func FuzzTrace(f *testing.F) {
	f.Add(recording("faces", 15*time.Second))
	f.Add(recording("traffic", 100*time.Second))
	f.Add(recording("hot-key", time.Second/2))
	_, c := faces("")
	c.Instances = 3
	f.Fuzz(func(t *testing.T, data []byte) {
		recorded, err := read(data, 1e4)
		if err != nil {
			return
		}
		r, err := NewJob(recorded)
		if err != nil {
			return
		}
		r.Parameters(c.Options)
		r.Predict(c.Options, Alpha{Value: 0.5}, 2)
		r.Timeline(5)
		r.Summarize(time.Second)
		w, _, err := sim.FromTrace(recorded)
		if err != nil {
			t.Fatal(err)
		}
		for _, c.Scheduler = range []string{"auto", "model", sim.Clairvoyant} {
			if _, err := sim.Run(w, c); err != nil {
				t.Fatal(err)
			}
		}
	})
}
