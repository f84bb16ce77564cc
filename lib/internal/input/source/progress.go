package source

import (
	"math"
	"sync/atomic"
)

// Progress is how far a job has come. Any goroutine may read it.
type Progress struct {
	Events     atomic.Uint64 // written by this job
	Late       atomic.Uint64 // these two include the jobs that this one resumed
	Unreadable atomic.Uint64
	Held       atomic.Int64 // events read and not yet written
	share      atomic.Uint64
}

// Share returns how much of the inputs has been read, from 0 to 1, or 0 if their size is unknown.
func (p *Progress) Share() float64 { return math.Float64frombits(p.share.Load()) }

func (p *Progress) setShare(share float64) { p.share.Store(math.Float64bits(share)) }
