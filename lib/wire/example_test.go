package wire_test

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/wire"
)

// source writes readings. With os.Stdout as out, it can stand before cep-split.
func source(out io.Writer) error {
	shape := &event.Shape{Names: []string{"sensor", "celsius"}}
	w := wire.NewWriter(out, wire.Header{Fields: shape.Names})
	start := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	for i, celsius := range []float64{71.5, 93} {
		reading := event.Event{
			Time:   start.Add(time.Duration(i) * time.Second).UnixNano(),
			Shape:  shape,
			Values: []event.Value{event.Text("boiler"), event.Float(celsius)},
		}
		if err := w.Write(event.Batch{Events: []event.Event{reading}}); err != nil {
			return err
		}
		// A live source flushes before it waits for more.
		if err := w.Flush(); err != nil {
			return err
		}
	}
	return w.End(false)
}

// sink prints events. With os.Stdin as in, it can stand after `cep-merge --to cep`.
func sink(in io.Reader) error {
	r, err := wire.NewReader(in)
	if err != nil {
		return err
	}
	for {
		batch, err := r.Read()
		if err == io.EOF || err == wire.ErrStopped {
			return nil
		} else if err != nil {
			return err
		}
		for _, e := range batch.Events {
			fmt.Println(e.Seq, time.Unix(0, e.Time).UTC().Format(time.TimeOnly), e.Get("sensor").Text(), e.Get("celsius").Float())
		}
	}
}

func Example() {
	var pipe bytes.Buffer
	if err := source(&pipe); err != nil {
		log.Fatal(err)
	}
	if err := sink(&pipe); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 1 03:04:05 boiler 71.5
	// 2 03:04:06 boiler 93
}
