package trace

import (
	"errors"
	"io"

	"github.com/cep/cep/lib/internal/engine/protocol"
	"github.com/cep/cep/lib/internal/stream/frame"
)

// AddSamples gives the copies of a one-way run the costs that the results of
// one of its lanes carry. If those are cut off it takes what there is, and returns frame.ErrCutOff.
func (t *Trace) AddSamples(results *frame.Reader) error {
	if err := results.Expect(frame.Results); err != nil {
		return err
	}
	var h protocol.ResultsHeader
	switch err := results.Head.Decode(&h); {
	case err != nil:
		return err
	case h.ID != t.Run:
		return errors.New("these results are of another run than the trace")
	case t.TwoWay:
		return errors.New("the trace is of two-way links, and has its costs already; give it alone")
	case h.Emulated != "":
		t.Emulated = h.Emulated
	}
	var lane []*Copy
	for i := range t.Copies {
		if t.Copies[i].Instance == h.Lane {
			lane = append(lane, &t.Copies[i])
		}
	}
	for {
		f, err := results.Next()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		} else if f.Name != protocol.ProgressFrame {
			continue
		}
		var progress protocol.Progress
		if err := f.Decode(&progress); err != nil {
			return results.At(err)
		}
		for _, s := range progress.Samples {
			if s.Row < uint64(len(lane)) && lane[s.Row].Seq == s.Seq {
				lane[s.Row].Cost = min(max(s.Cost, 1), LongestRun)
			}
		}
	}
}
