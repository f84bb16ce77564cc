// Package trace records what a splitter's scheduler saw and did, and reads it
// back for cep-model. A trace holds no event's fields. It has no clock or I/O.
package trace

import (
	"cmp"
	"slices"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/policy/cost"
	"github.com/cep/cep/lib/internal/policy/schedule"
	"github.com/cep/cep/lib/internal/stream/frame"
)

// Header is a trace's first frame. NewRecorder fills in what the board knows.
type Header struct {
	frame.Preamble `json:",inline"`

	Run       string        `json:"run,omitempty"` // the ID that its lanes and results have
	Scheduler string        `json:"scheduler"`
	Bound     time.Duration `json:"bound,omitempty"`
	Simulated bool          `json:"simulated,omitempty"`

	Rules     []schedule.Rule `json:"rules"`
	Instances int             `json:"instances"`
	TwoWay    bool            `json:"two_way,omitempty"`
	Speed     float64         `json:"speed,omitempty"`
}

// The frames of a trace. Each is an array of rows, and a row an array of
// integers, in the order of the fields of the type that it is read into.
const (
	arrivalsFrame   = "arrivals"
	placementsFrame = "placements"
	closingsFrame   = "closings"
	copiesFrame     = "copies"
)

// grownFrame raises the header's Instances, when an operator has joined the job.
const grownFrame = "grown"

type grown struct {
	Instances int `json:"instances"`
}

// Totals is the body of the last frame. A trace that is cut off lacks it.
type Totals struct {
	Events       uint64  `json:"events,omitempty"` // read, those that no rule could use included
	BytesPerCopy float64 `json:"bytes_per_copy,omitempty"`
	Emulated     string  `json:"emulated,omitempty"` // the workload whose costs the operators waited out
}

// Arrival is one rule's use of an event.
type Arrival struct {
	At  event.Point // time, seq
	Due time.Duration
	cost.Type
	Partition uint32
	Opens     bool
}

// PartitionID tells a partition from those of all rules.
type PartitionID struct {
	rule int
	id   uint32
}

// PartitionID returns the arrival's partition.
func (a *Arrival) PartitionID() PartitionID { return PartitionID{a.Rule, a.Partition} }

// Find returns the index of a rule's use of an event, or where it would be.
func Find(arrivals []Arrival, seq uint64, rule int) (int, bool) {
	return slices.BinarySearchFunc(arrivals, seq, func(a Arrival, seq uint64) int {
		return cmp.Or(cmp.Compare(a.At.Seq, seq), cmp.Compare(a.Rule, rule))
	})
}

// Placement gives a window to an instance. Any but the window's first is a move or a fail-over.
type Placement struct {
	Rule     int
	Opener   uint64
	Instance int
	Due      time.Duration
}

// Closing ends a window.
type Closing struct {
	Rule   int
	Opener uint64
	Why    schedule.Closing
	After  uint64 // the latest event that had arrived
	Due    time.Duration
}

// Copy is an arrival on an instance. On two-way links it is recorded once it is done.
type Copy struct {
	Instance int
	Seq      uint64
	Due      time.Duration
	cost.Type
	Windows   int
	Positions uint64
	Replay    bool
	Repeat    bool          // it shares its place on the lane with the copy before
	Cost      time.Duration // 0 if it was not measured
	Latency   time.Duration // 0 on one-way lanes
}
