package splitter

import (
	"math"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/protocol"
	"github.com/cep/cep/lib/internal/engine/restart"
	"github.com/cep/cep/lib/internal/engine/window"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

// Describe returns what scheduling needs to know of rules.
func Describe(rules *rule.Set) (described []schedule.Rule) {
	for _, p := range rules.Plans {
		described = append(described, schedule.Rule{
			Name: p.Name, Within: time.Duration(p.Within), Keyed: p.Keyed, Endless: p.Endless, OpenerOnly: p.OpenerOnly,
			ByEvent: p.Sequence != nil && (p.Sequence.Until != nil || p.Sequence.Events > 0),
		})
	}
	return described
}

// Feed is a Splitter that takes events, and finds their windows.
type Feed struct {
	*Splitter
	finder   *window.Finder
	planner  *restart.Planner
	lastTime int64
	weighAt  uint64 // events at which the finder's memory is next looked at
}

// NewFeed joins a finder to a splitter.
func NewFeed(s *Splitter, finder *window.Finder) *Feed {
	f := &Feed{Splitter: s, finder: finder}
	s.released, f.planner = finder.Ended, restart.NewPlanner(f, finder)
	return f
}

// stretchBytes is how far a lane's backlog can pass its bound unseen.
const stretchBytes = 4 << 10

// Events routes some of the leading events, which are due together, and returns
// how many. It stops wherever the caller must look at Full or Unsent again.
func (f *Feed) Events(events []event.Event, due time.Duration) (n int, err error) {
	for f.pauseAt = f.unsent + stretchBytes; n < len(events) && f.unsent < f.pauseAt; n++ {
		if skipped := f.finder.Skip(events[n:]); skipped > 0 {
			f.events, n = f.events+uint64(skipped), n+skipped
			if f.Advance(events[n-1].Point(), due); n == len(events) {
				break
			}
		}
		e := &events[n]
		uses, err := f.finder.Offer(e)
		if err == nil {
			err = f.Route(e.Point(), due, uses)
		}
		if err != nil {
			return n, err
		}
	}
	if f.lastTime = events[n-1].Time; f.events < f.weighAt {
		return n, nil
	}
	f.weighAt = f.events + 1024
	f.elsewhere, f.elsewhereRule = f.finder.Memory()
	return n, f.checkMemory()
}

// Mark takes a mark of the source. It returns a later place to start again, if there now is one.
func (f *Feed) Mark(m event.Mark, now time.Duration) *protocol.Restart {
	f.finder.Advance(m.Time)
	f.Advance(m.Point(), now)
	return f.planner.Mark(m, f.at)
}

// OldestOpener implements restart.Run.
func (f *Feed) OldestOpener() uint64 {
	oldest := uint64(math.MaxUint64)
	for p := range f.allPartitions {
		if p.Oldest != nil {
			oldest = min(oldest, p.Oldest.Opener.Seq)
		}
	}
	return oldest
}

// Partitions implements restart.Run.
func (f *Feed) Partitions() int { return f.partitionCount }

// Counts returns the finder's counts, and those that operators have fed back.
func (f *Feed) Counts() (counts protocol.Counts) {
	counts.Add(f.finder.Counts())
	counts.Add(f.counts)
	return counts
}

// Ending returns the body of the last frame.
func (f *Feed) Ending() protocol.Ending {
	return protocol.Ending{LastTime: f.lastTime, Complete: f.finished != nil && f.finished.Complete, Counts: f.Counts()}
}
