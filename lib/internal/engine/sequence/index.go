package sequence

import (
	"math/bits"
	"unsafe"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/expr"
)

// index holds the runs that wait for one condition. If the condition has an
// equality, a row meets only the runs that wait for its value.
type index struct {
	all   bucket // the runs that every row meets
	byKey expr.Index[*bucket]
}

// bucket is a ring of waits, in the order in which they came.
type bucket struct {
	first *wait
	index *index // nil if the bucket is the index's own
	key   expr.Key
}

// wait is a run's place in a bucket. It lies inside the run, so that waiting allocates nothing.
type wait struct {
	previous, next *wait
	bucket         *bucket // nil while the run does not wait here
	run            *run
}

// keyedWaitBytes is about what a bucket and its entry in an index take.
const keyedWaitBytes = 96

// bucketFor returns the bucket for runs whose side of the equality has that value, or nil: nothing equals NULL.
func (x *index) bucketFor(v event.Value) *bucket {
	key := expr.KeyOf(v)
	if key == (expr.Key{}) {
		return nil
	}
	b := x.byKey.Get(key)
	if b == nil {
		b = &bucket{index: x, key: key}
		x.byKey.Put(key, b)
	}
	return b
}

func (b *bucket) add(w *wait, r *run) {
	w.bucket, w.run = b, r
	if b.first == nil {
		b.first, w.previous, w.next = w, w, w
		return
	}
	w.previous, w.next = b.first.previous, b.first
	w.previous.next, w.next.previous = w, w
}

// runs ranges over the bucket, oldest first. The loop must not change the bucket.
func (b *bucket) runs(yield func(*run) bool) {
	for w := b.first; w != nil && yield(w.run) && w.next != b.first; w = w.next {
	}
}

func (w *wait) leave() {
	b := w.bucket
	switch {
	case b == nil:
		return
	case w.next != w:
		w.previous.next, w.next.previous = w.next, w.previous
		if b.first == w {
			b.first = w.next
		}
	case b.index != nil:
		b.index.byKey.Delete(b.key)
	default:
		b.first = nil
	}
	*w = wait{}
}

// await makes a run wait for those names, and no others. For the names in
// unkeyed it meets every row, because its side of their equality keeps changing.
func (m *Matcher) await(r *run, names, unkeyed uint64) {
	r.stopWaiting()
	m.env.History = r.history
	var more **furtherWait
	for place := &r.wait; names != 0; {
		label := bits.TrailingZeros64(names)
		x := &m.p.indexes[label]
		if equality := m.tests[label].Equality; equality == nil || unkeyed>>label&1 != 0 {
			x.all.add(place, r)
		} else if b := x.bucketFor(equality.History(m.env)); b != nil {
			b.add(place, r)
		}
		if names &= names - 1; names == 0 {
			return
		}
		if more == nil {
			more = &m.extraOf(r).waits
		}
		if *more == nil {
			*more = new(furtherWait)
			m.chargeRun(r, furtherWaitBytes)
		}
		place, more = &(*more).wait, &(*more).next
	}
}

// furtherWait is a wait of a run that wants more than one name.
type furtherWait struct {
	wait wait
	next *furtherWait
}

const furtherWaitBytes = int64(unsafe.Sizeof(furtherWait{}))

func (r *run) stopWaiting() {
	if r.wait.leave(); r.extra != nil {
		for w := r.extra.waits; w != nil; w = w.next {
			w.wait.leave()
		}
	}
}

// test lists as candidates the runs that wait for a name, and whose condition for it the row on offer meets.
func (m *Matcher) test(label int) {
	x, test := &m.p.indexes[label], m.tests[label]
	if x.all.first != nil {
		m.testBucket(&x.all, label, test.Residual)
	}
	if x.byKey.Len() > 0 {
		if b := x.byKey.Get(expr.KeyOf(test.Equality.Row(m.env))); b != nil {
			m.testBucket(b, label, test.Equality.Rest)
		}
	}
}

func (m *Matcher) testBucket(b *bucket, label int, condition expr.Condition) {
	bit, sameForAll := uint64(1)<<label, m.tests[label].Reads.Names == 0
	for r := range b.runs {
		if m.adjacent&bit != 0 && !m.isFresh(r) || r.isCohort && !m.mayWant(r.extra.cohort, bit) {
			continue
		}
		if condition != nil {
			if m.env.History = r.history; !condition(m.env) {
				if sameForAll {
					return
				}
				continue
			} else if sameForAll {
				condition = nil
			}
		}
		m.nominate(r, bit)
	}
}

// nominate notes that the row on offer meets a run's conditions for some names.
func (m *Matcher) nominate(r *run, names uint64) {
	switch {
	case r.passed != 0:
	case r.isCohort:
		m.cohorts = append(m.cohorts, r.extra.cohort)
	default:
		m.candidates = append(m.candidates, r)
	}
	r.passed |= names
}
