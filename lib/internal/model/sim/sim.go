package sim

import (
	"bytes"
	"cmp"
	"math"
	"time"

	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/engine/splitter"
	"github.com/cep/cep/lib/internal/engine/trace"
	"github.com/cep/cep/lib/internal/policy/schedule"
	"github.com/cep/cep/lib/internal/stream/frame"
)

// Clairvoyant names the scheduler that only the simulator has.
const Clairvoyant = "clairvoyant"

// DefaultDelay is the usual Config.Delay.
const DefaultDelay = 5 * time.Millisecond

// Config is the deployment that a workload runs on.
type Config struct {
	Scheduler string
	Options   schedule.Options
	Instances int
	Delay     time.Duration // from an instance's finishing a copy until the splitter hears of it
	Record    bool          // a trace

	Routed func(events uint64) // hears now and then of so many more events; may be nil
}

// Result is what a run gives.
type Result struct {
	Scheduler string `json:"scheduler"`
	splitter.Stats
	BytesSent *uint64 `json:"bytes_sent"` // the states, and the other copies at their mean size; null if that is unknown

	// LightCopiesPerEvent is CopiesPerEvent without the key that has the most events. Only keyed rules have it.
	LightCopiesPerEvent float64 `json:"other_keys_copies_per_event,omitempty"`

	Recording []byte `json:"-"`
}

// Trace reads the run's recording.
func (r *Result) Trace() (*trace.Trace, error) {
	frames, err := frame.NewReader(bytes.NewReader(r.Recording))
	if err != nil {
		return nil, err
	}
	return trace.Read(frames, math.MaxInt)
}

// Run simulates a workload.
func Run(w *Workload, c Config) (*Result, error) {
	board := &schedule.Board{Rules: w.Rules, Instances: make([]schedule.Instance, c.Instances), TwoWay: true, Speed: w.Speed}
	ops := newOperators(w, c)
	var err error
	if c.Scheduler == Clairvoyant {
		ops.Scheduler, err = newClairvoyant(w, board, c)
	} else {
		ops.Scheduler, err = schedule.New(c.Scheduler, board, c.Options)
	}
	if err != nil {
		return nil, err
	}
	var recorder *trace.Recorder
	if c.Record {
		recorder = trace.NewRecorder(ops.Scheduler, board, trace.Header{Scheduler: c.Scheduler, Bound: c.Options.Bound, Simulated: true})
		ops.Scheduler = recorder
	}
	ops.splitter = splitter.New(splitter.Config{Board: board, Scheduler: ops, Bound: c.Options.Bound})
	if err := feed(w, ops, c.Routed); err != nil {
		return nil, err
	}

	r := &Result{Scheduler: cmp.Or(c.Scheduler, schedule.Default), Stats: ops.splitter.Stats(), LightCopiesPerEvent: ops.lightCopies()}
	r.Events, r.Emulated = w.Events, w.Emulated
	if w.BytesPerCopy > 0 {
		r.BytesSent = new(uint64(w.BytesPerCopy*(float64(r.Copies)-float64(ops.shipped.rows))) + uint64(ops.shipped.bytes))
	}
	if c.Record {
		recorder.Totals = trace.Totals{Events: w.Events, BytesPerCopy: w.BytesPerCopy, Emulated: w.Emulated}
		r.Recording = recorder.End(false)
	}
	return r, nil
}

// markEvery is the events between flushes. Operators do not wait for these, which only let the splitter forget.
const markEvery = 64

func feed(w *Workload, ops *operators, routed func(events uint64)) error {
	var uses []match.Use
	var due time.Duration
	for next, events := 0, 1; next < len(w.Arrivals); events++ {
		at := w.Arrivals[next].At
		due = w.Arrivals[next].Due
		for ops.first, uses = next, uses[:0]; next < len(w.Arrivals) && w.Arrivals[next].At == at; next++ {
			a := &w.Arrivals[next]
			use := match.Use{Rule: a.Rule, Partition: a.Partition, Opens: a.Opens, Closes: w.Closes[next]}
			use.Row.Seq, use.Row.Time, use.Row.Satisfies = at.Seq, at.Time, a.Steps
			uses = append(uses, use)
		}
		if err := ops.reportUntil(due); err != nil {
			return err
		}
		if err := ops.splitter.Route(at, due, uses); err != nil {
			return err
		}
		if events%markEvery == 0 {
			if ops.mark(at); routed != nil {
				routed(markEvery)
			}
		}
	}
	ops.splitter.Finish(false, due)
	return ops.reportUntil(math.MaxInt64)
}
