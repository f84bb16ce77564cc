package source

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/cep/cep/lib/internal/input/order"
	"github.com/cep/cep/lib/internal/stream/checkpoint"
)

// positionVersion is the format of a mark's position that this build writes, and the latest that it reads.
const positionVersion = 1

// ErrOnce refuses to resume input that cannot be reread.
var ErrOnce = errors.New("cannot be read a second time, so --resume could not finish a broken run; read a file or a broker, with times of its own")

// position is all that a run needs to go on after a mark.
type position struct {
	Version int              `json:"version"`
	Merge   order.MergeState `json:"merge"`
	Inputs  []inputPosition  `json:"inputs"`
	Aside   asideState       `json:"aside"`
}

type inputPosition struct {
	order.QueueState
	Rejected uint64 `json:"rejected,omitempty"`
}

// identity returns a digest of all that the events depend on, or "" if they cannot be had again.
func (r *Run) identity() string {
	if r.once() != "" {
		return ""
	}
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %d", r.Settings, r.Disorder)
	if r.Complete { // or a finished run, resumed with it, would decide nothing and say nothing
		fmt.Fprint(digest, " complete")
	}
	for _, f := range r.feeds {
		fmt.Fprintf(digest, " %q", f.Identity)
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

// once names what cannot be reread, if anything.
func (r *Run) once() string {
	for _, f := range r.feeds {
		if f.Identity == "" {
			return f.Name
		}
	}
	switch {
	case r.Joiners != nil:
		return "what comes to --listen"
	case r.Arrival:
		return "the clock of --arrival-time"
	}
	return ""
}

func (r *Run) position() ([]byte, error) {
	// The lengths that a position gives must be there for whoever resumes from it.
	if err := r.aside.flush(); err != nil {
		return nil, err
	}
	p := position{Version: positionVersion, Merge: r.merge.State(), Aside: r.aside.state}
	for _, f := range r.feeds {
		p.Inputs = append(p.Inputs, inputPosition{f.queue.State(), f.rejected})
	}
	return json.Marshal(p)
}

// resume sets the run to go on from a checkpoint, which is nil for a first run.
func (r *Run) resume(from *checkpoint.File) error {
	switch {
	case r.header.Input == "":
		return fmt.Errorf("%s %w", r.once(), ErrOnce)
	case from == nil:
		return nil
	case from.Input != r.header.Input:
		return fmt.Errorf("%s: the checkpoint is of another input, or of one read with other flags; give the same files and flags, or delete it to start again", r.Resume)
	}
	if from.Through.Seq > 0 {
		r.merge.Passed(from.Through)
	}
	if r.header.OpenFrom = from.OpenFrom; from.Reread.Position == nil {
		return nil
	}
	// Each input's own position stays as it was written, so that no integer passes through a float.
	p := position{Inputs: make([]inputPosition, len(r.feeds))}
	for i, f := range r.feeds {
		p.Inputs[i].Position = &f.from
	}
	switch err := json.Unmarshal(from.Reread.Position, &p); {
	case p.Version > positionVersion:
		return fmt.Errorf("%s: the source's position has format version %d, and this release reads up to version %d; upgrade cep", r.Resume, p.Version, positionVersion)
	case err != nil || len(p.Inputs) != len(r.feeds) || p.Merge.Seq != from.Reread.Seq:
		return fmt.Errorf("%s: damaged checkpoint: the source's position is not one that cep-gen wrote", r.Resume)
	}
	r.merge.Restore(p.Merge)
	r.aside.restore(p.Aside)
	r.marked = p.Merge.Seq
	for i, f := range r.feeds {
		f.queue.Restore(p.Inputs[i].QueueState)
		f.rejected = p.Inputs[i].Rejected
	}
	return nil
}

// readPosition decodes an input's own position, and leaves v as it is if there is none.
func readPosition(position json.RawMessage, v any) error {
	if position == nil {
		return nil
	}
	if err := json.Unmarshal(position, v); err != nil {
		return fmt.Errorf("the checkpoint's position is damaged: %w", err)
	}
	return nil
}
