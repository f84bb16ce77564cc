package splitter

import (
	"slices"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/protocol"
	"github.com/cep/cep/lib/internal/rule"
	"github.com/cep/cep/lib/internal/schedule"
	"github.com/cep/cep/lib/internal/window"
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

// Feed is a Splitter that takes events. It finds their windows, and works out
// where a pipeline that fails could start again.
type Feed struct {
	*Splitter
	finder   *window.Finder
	openFrom uint64
	lastTime int64
	weighAt  uint64 // events at which the finder's memory is next looked at

	marks    []event.Mark       // places at which the source can start, oldest first
	restarts []protocol.Restart // each good once no window before its OpenFrom is open
	scanned  uint64             // events at the last look at every partition
}

// NewFeed joins a finder to a splitter. openFrom is that of the stream's header.
func NewFeed(s *Splitter, finder *window.Finder, openFrom uint64) *Feed {
	s.released = finder.Ended
	return &Feed{Splitter: s, finder: finder, openFrom: openFrom}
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
	if len(m.Position) == 0 {
		return nil
	}
	f.marks = thin(append(f.marks, m))
	// The rest visits every partition, so enough events must have paid for it.
	if m.Seq < f.openFrom || int(f.events-f.scanned) < (f.finder.Partitions()+f.partitionCount)/4 {
		return nil
	}
	f.scanned = f.events
	lookBack := f.finder.LookBack()
	if f.marks = fromLast(f.marks, func(m event.Mark) bool { return m.Seq < lookBack }); f.marks[0].Seq < lookBack {
		f.restarts = thin(append(f.restarts, protocol.Restart{Reread: f.marks[0], OpenFrom: m.Seq + 1, Counts: f.Counts()}))
	}
	oldest := m.Seq + 1
	for p := range f.allPartitions {
		if p.Oldest != nil {
			oldest = min(oldest, p.Oldest.Opener.Seq)
		}
	}
	f.restarts = fromLast(f.restarts, func(r protocol.Restart) bool { return r.OpenFrom <= oldest })
	if len(f.restarts) == 0 || f.restarts[0].OpenFrom > oldest {
		return nil
	}
	restart := f.restarts[0]
	f.restarts, restart.At = f.restarts[1:], f.at
	return &restart
}

// fromLast drops the items before the last of the leading ones that are good.
func fromLast[T any](items []T, good func(T) bool) []T {
	for len(items) > 1 && good(items[1]) {
		items = items[1:]
	}
	return items
}

// thin bounds a list by dropping every other item. A restart then rereads more, and loses nothing.
func thin[T any](items []T) []T {
	if len(items) <= 256 {
		return items
	}
	odd := true
	return slices.DeleteFunc(items, func(T) bool { odd = !odd; return odd })
}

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

// Warnings returns what the finder has to say of fields that never came.
func (f *Feed) Warnings() []string { return f.finder.Warnings() }
