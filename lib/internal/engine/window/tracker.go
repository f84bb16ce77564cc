package window

import (
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/lang/rule"
)

// tracker finds the windows of one rule.
type tracker struct {
	finder *Finder
	index  int
	plan   *rule.Plan
	in     *rule.Intake
	env    expr.Env
	row    expr.Row

	filter, test, send stage
	bound              *binding // that they are for
	remembers          bool     // every event leaves something in its partition
	nullKeys           bool     // NULL is a key like any other
	spelling           spelling

	partitions
	closer  *closer // nil unless events close windows
	keyless uint64  // its share of the count of events without a key
}

func newTracker(f *Finder, index int, plan *rule.Plan, zone *time.Location) *tracker {
	in := &plan.Intake
	t := &tracker{
		finder: f, index: index, plan: plan, in: in,
		row:    expr.Row{Values: make([]event.Value, in.Slots)},
		filter: stage{Stage: in.Filter}, test: stage{Stage: in.Test}, send: stage{Stage: rule.Stage{Loads: in.Send}},
		remembers: in.Depth > 0 || in.Order != nil,
		nullKeys:  plan.Form.TakesNullKeys(),
		spelling:  newSpelling(in.Spelled),
	}
	t.env = expr.Env{Row: &t.row, Zone: zone}
	t.closer, t.watched = newCloser(t), none
	return t
}

// offer adds the event's use, if it has one, to the finder's.
func (t *tracker) offer(e *event.Event) (err error) {
	if !t.admit(e) {
		return nil
	}
	p := uint32(none)
	if t.remembers {
		if p, err = t.remember(); err != nil {
			return err
		}
	}
	satisfied := t.in.Always
	for i := range t.in.Pairs {
		satisfied |= t.in.Pairs[i].Satisfied(&t.env)
	}
	for _, check := range t.in.Checks {
		var bit uint64
		if check.Test(&t.env) { // in this form it needs no jump, which data would mispredict
			bit = check.Bit
		}
		satisfied |= bit
	}
	if satisfied != 0 || t.plan.EveryRow {
		t.row.Satisfies = satisfied
		p = t.use(e, p)
	}
	if p != none && t.in.Depth == 0 && !t.isOpen(p, e.Time) {
		t.release(p)
	}
	return nil
}

// admit fills the slots that conditions read, and reports whether the event is in a partition.
func (t *tracker) admit(e *event.Event) bool {
	if t.row.Seq, t.row.Time = e.Seq, e.Time; t.bound != t.finder.fields.now {
		t.bind()
	}
	if t.in.Where != nil {
		t.fill(e, &t.filter)
		if !t.in.Where(&t.env) {
			return false
		}
	}
	t.fill(e, &t.test)
	if t.nullKeys {
		return true
	}
	for _, slot := range t.in.Keys {
		if t.row.Values[slot].IsNull() {
			t.finder.keyless = t
			return false
		}
	}
	return true
}

// remember checks the row's order, fills its PREV slots, and keeps what later rows need of it.
func (t *tracker) remember() (partition uint32, err error) {
	p := t.partition(true)
	if t.in.Order != nil && !t.keepsOrder(p) {
		if err := t.checkOrder(p); err != nil {
			return none, err
		}
	}
	if t.in.Depth > 0 {
		t.recollected += t.pasts[p].exchange(t.in, &t.env)
	}
	return p, nil
}

// use finds whether the row opens a window or is in one. p is its partition if
// that has been looked up, and else none. It returns the partition, if there is one.
func (t *tracker) use(e *event.Event, p uint32) uint32 {
	opens := t.row.Satisfies&t.in.Opens != 0 || t.in.OpensEach
	if p == none {
		if p = t.partition(opens); p == none {
			return none
		}
	}
	if t.closer != nil {
		t.closer.expire(p, e.Time)
	}
	if !opens && !t.isOpen(p, e.Time) {
		return p
	}
	if t.in.Send != nil || t.in.Whole >= 0 || t.in.Spelling >= 0 && t.spelling.same != t.bound {
		t.complete(e)
	}
	if opens {
		t.open(p)
	}
	u := t.finder.nextUse() // filled in place, since copying a fresh struct stalls the processor
	u.Rule, u.Partition, u.Opens, u.Closes = t.index, p, opens, nil
	u.Row.Seq, u.Row.Time, u.Row.Satisfies, u.Row.Values = e.Seq, e.Time, t.row.Satisfies, t.row.Values[:t.plan.Sent]
	if t.closer != nil {
		u.Closes = t.closer.offer(p, opens)
	} else if t.row.Satisfies == 0 && t.in.Breaks { // the matcher ends every window here, and needs no more rows
		t.at(p).latest = noWindow
	}
	return p
}

// complete fills the slots that only the matcher reads.
func (t *tracker) complete(e *event.Event) {
	t.fill(e, &t.send)
	if t.in.Spelling >= 0 && t.spelling.same != t.bound {
		t.row.Values[t.in.Spelling] = t.spelling.of(e, t.bound)
	}
	if t.in.Whole >= 0 {
		t.row.Values[t.in.Whole] = event.Object(e.Shape.Names, e.Values)
	}
}

func (t *tracker) open(id uint32) {
	switch p := t.at(id); {
	case t.plan.OpenEnded:
		p.latest = int64(t.row.Seq)
	case t.plan.Within > 0:
		p.latest = match.Later(t.row.Time, t.plan.Within)
		t.watch(id, p.latest)
	}
}

func (t *tracker) isOpen(id uint32, now int64) bool {
	switch {
	case t.closer != nil:
		return t.closer.oldest[id] != none
	case t.plan.OpenEnded:
		return t.at(id).latest != noWindow
	}
	return now < t.at(id).latest
}
