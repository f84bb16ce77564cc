package operator

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/form"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/engine/protocol"
	"github.com/cep/cep/lib/internal/lang/rule"
	"github.com/cep/cep/lib/internal/queue"
	"github.com/cep/cep/lib/internal/stream/render"
)

// ruleState is one rule's matchers. The first gets the windows that open here.
// Each other came by a replay, and lasts as long as its windows.
type ruleState struct {
	index    int
	plan     *rule.Plan
	matchers []match.Matcher
	memory   int64

	openEnded bool                // the splitter waits to hear that windows have ended
	touched   map[uint32]struct{} // partitions where some may have, since it last heard
	deadlines queue.Queue[deadline]
}

type deadline struct {
	time      int64
	partition uint32
}

// newMatcher returns a matcher that reports only what is decided after a point.
func (o *Operator) newMatcher(r *ruleState, after event.Point) match.Matcher {
	emit := func(at event.Point, opener uint64, values []event.Value) {
		if after.Before(at) {
			o.emit(at, r.index, opener, values)
		}
	}
	return form.NewMatcher(r.plan, &o.env, emit)
}

func (r *ruleState) advance(now int64) {
	for _, m := range r.matchers {
		m.Advance(now)
		m.CatchUp()
	}
	guests := slices.DeleteFunc(r.matchers[1:], match.Matcher.Idle)
	r.matchers = r.matchers[:1+len(guests)]
	for d := r.deadlines.Front(); d != nil && d.time <= now; d = r.deadlines.Front() {
		r.touch(d.partition)
		r.deadlines.Drop(1)
	}
}

func (r *ruleState) touch(partition uint32) {
	if r.touched == nil {
		r.touched = map[uint32]struct{}{}
	}
	r.touched[partition] = struct{}{}
}

// noteRow touches a row's partition, and does so again at the deadline of a window that it opens.
func (r *ruleState) noteRow(u *match.Use) {
	r.touch(u.Partition)
	if u.Opens && r.plan.Within > 0 {
		r.deadlines.Push(deadline{match.Later(u.Row.Time, r.plan.Within), u.Partition})
	}
}

// appendEnded appends what the splitter has not yet heard.
func (r *ruleState) appendEnded(ended []protocol.Ended) []protocol.Ended {
	for _, partition := range slices.Sorted(maps.Keys(r.touched)) {
		if len(ended) == maxEnded {
			break
		}
		ended = append(ended, protocol.Ended{Rule: r.index, Partition: partition, Oldest: r.oldestOpener(partition)})
		delete(r.touched, partition)
	}
	return ended
}

const noOpener = math.MaxInt64

func (r *ruleState) oldestOpener(partition uint32) uint64 {
	oldest := uint64(noOpener)
	for _, m := range r.matchers {
		if s, open := m.Summary(partition); open {
			oldest = min(oldest, s.Oldest.Seq)
		}
	}
	return oldest
}

// maxEnded keeps a progress frame small. The rest wait for the next.
const maxEnded = 100_000

func (o *Operator) account(r *ruleState) {
	o.memory -= r.memory
	r.memory = 0
	for _, m := range r.matchers {
		r.memory += m.Memory()
	}
	if o.replay != nil && o.replay.Rule == r.index {
		r.memory += o.replay.matchers[0].Memory()
	}
	o.memory += r.memory
}

// checkMemory follows a row that has taken the runs past their bound. Other rules' deadlines may make room.
func (o *Operator) checkMemory() error {
	if o.advance(); o.memory <= o.config.Memory {
		return nil
	}
	r := slices.MaxFunc(o.rules, func(a, b *ruleState) int { return int(a.memory - b.memory) })
	m := slices.MaxFunc(r.matchers, func(a, b match.Matcher) int { return int(a.Memory() - b.Memory()) })
	if o.replay != nil && o.replay.Rule == r.index && o.replay.matchers[0].Memory() > m.Memory() {
		m = o.replay.matchers[0]
	}
	place := "rule " + r.plan.Name
	if r.plan.Keyed {
		place += fmt.Sprintf(", key %.200s", render.AppendJSON(nil, event.Array(match.Heaviest(m)...), o.config.Zone))
	}
	return fmt.Errorf("%s: its runs have outgrown --memory (%d bytes); raise it, add instances, or narrow the rule's windows and conditions", place, o.config.Memory)
}
