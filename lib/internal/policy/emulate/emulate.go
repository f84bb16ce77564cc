// Package emulate defines what an event costs in the reference workloads. The
// simulator adds these costs up, and cep-op --emulate waits them out.
package emulate

import (
	"fmt"
	"iter"
	"slices"
	"time"
)

// Load is the windows that an instance holds of an event's partition.
type Load struct {
	Windows   int
	Positions uint64 // the sum, over those windows, of the rows that each held before the event
	Openers   uint64 // the same for the rows that opened a window, here or elsewhere
}

// Workload gives an event's cost. In both scenarios the events that open a
// window (a vehicle at L1, a request) are one type, and all others the second.
type Workload func(seq uint64, opens bool, load Load) time.Duration

// Traffic costs 1 µs a window, and at L2 another 1.875 µs for each L1 event in each.
func Traffic(_ uint64, opens bool, load Load) time.Duration {
	cost := time.Duration(load.Windows) * time.Microsecond
	if !opens {
		cost += time.Duration(load.Openers) * 1875
	}
	return cost
}

// Faces costs 24 to 36 ms a window for a face, and 10 µs for a request.
func Faces(seq uint64, opens bool, load Load) time.Duration {
	if opens {
		return time.Duration(load.Windows) * 10 * time.Microsecond
	}
	return time.Duration(load.Windows) * Around(30*time.Millisecond, seq)
}

// Around returns a cost within a fifth of mean, uniformly, that depends only on seq.
func Around(mean time.Duration, seq uint64) time.Duration {
	x := seq * 0x9e3779b97f4a7c15 // SplitMix64
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return time.Duration(float64(mean) * (0.8 + 0.4*float64((x^x>>31)>>11)/(1<<53)))
}

// Cost gives a row's cost in an operator. opens says that the row opens a
// window on some instance, and openers are the windows that are already open.
type Cost func(seq uint64, opens bool, openers iter.Seq[uint64]) time.Duration

// remembered bounds the openers that an operator keeps, far above those of one window.
const remembered = 1 << 17

// New returns the costs of a workload, for one operator to call from one goroutine.
func New(name string) (Cost, error) {
	var workload Workload
	switch name {
	case "traffic":
		workload = Traffic
	case "faces", "faces-surge":
		workload = Faces
	default:
		return nil, fmt.Errorf("no workload is named %q; there are traffic, faces and faces-surge", name)
	}
	var seen []uint64 // openers, in order; a replay may bring earlier ones
	return func(seq uint64, opens bool, openers iter.Seq[uint64]) time.Duration {
		before, known := slices.BinarySearch(seen, seq)
		var load Load
		for opener := range openers {
			first, _ := slices.BinarySearch(seen[:before], opener)
			load.Windows++
			load.Openers += uint64(before - first)
		}
		if opens && !known {
			if seen = slices.Insert(seen, before, seq); len(seen) > remembered {
				seen = slices.Delete(seen, 0, remembered/2)
			}
		}
		return workload(seq, opens, load)
	}, nil
}
