package window

import "math/bits"

// awake is the sleepers that have partitions, and so need every row. Which those are depends on
// earlier events, so the finder classifies for them itself, a few rows ahead. Nothing of that is counted.
type awake struct {
	rules     []uint64 // a bit for each
	count     int
	evaluator *evaluator
}

// aheadRows is how many rows are classified at once for a rule that is awake.
const aheadRows = 32

// note wakes a sleeper that has partitions, and lets one sleep that has none.
func (a *awake) note(t *tracker) {
	word, bit := &a.rules[t.index/64], uint64(1)<<(t.index%64)
	if is := *word&bit != 0; !is && t.live > 0 {
		*word, a.count = *word|bit, a.count+1
	} else if is && t.live == 0 {
		*word, a.count, t.ahead, t.aheadOf = *word&^bit, a.count-1, findings{}, 0
	}
}

// offerAwake offers a row to the rules that it is a hit of, and to those that are awake.
func (f *Finder) offerAwake(c *Classified, row int) error {
	e := f.awake.evaluator
	if row < e.from || row >= e.to {
		e.show(c, row, min(row+aheadRows, c.Chunk.Len()))
	}
	for word, set := range f.awake.rules {
		for ; set != 0; set &= set - 1 {
			t := f.trackers[64*word+bits.TrailingZeros64(set)]
			if err := f.offerHits(c, row, t.index); err != nil {
				return err
			}
			if c.isAt(row) && int(c.hits[c.next].rule) == t.index {
				continue
			}
			if h := t.hitAhead(e, row); h != nil {
				if err := t.offer(c, &t.ahead, h); err != nil {
					return err
				}
			}
			f.awake.note(t)
		}
	}
	return f.offerHits(c, row, len(f.trackers))
}

// hitAhead returns the rule's hit in a row of the evaluator's strip, or nil.
func (t *tracker) hitAhead(e *evaluator, row int) *hit {
	a := &t.ahead
	if t.aheadOf != e.began {
		a.cutTo(extent{})
		e.out, t.aheadOf = a, e.began
		e.classifyRule(t.index, e.every[row-e.from:e.to-e.from])
	}
	for a.next < len(a.hits) && int(a.hits[a.next].row) < row {
		a.next++
	}
	if !a.isAt(row) {
		return nil
	}
	return &a.hits[a.next]
}

// isAt reports whether the next hit is in that row.
func (f *findings) isAt(row int) bool { return f.next < len(f.hits) && int(f.hits[f.next].row) == row }
