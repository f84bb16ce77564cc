package recognize

// census is what COUNT, FIRST and LAST need to know of the rows that a set of
// variables took. Every few spans keep the census of those before them, so a
// question costs the same however long the history of (a b)+ has grown.
type census struct {
	count int

	nth     place // the row that FIRST asks for, once count has passed it
	nthSpan *span

	last    *span
	lastEnd place
}

type keptCensus struct {
	set uint64
	n   int
	census
	next *keptCensus
}

// censusGap is the number of spans from one kept census to the next.
const censusGap = 8

// census counts the rows of a set, and looks for the one that is n places from the first.
func (h history) census(set uint64, n int) (c census) {
	if h.last != nil {
		h.last.censusBefore(&c, set, n)
		c.add(h.last, h.end, set, n)
	}
	return c
}

func (c *census) add(s *span, end place, set uint64, n int) {
	if set>>s.label&1 == 0 {
		return
	}
	if c.count <= n {
		c.nth, c.nthSpan = s.from+n-c.count, s
	}
	c.count, c.last, c.lastEnd = c.count+end-s.from, s, end
}

// censusBefore fills an empty census, and returns how many spans lie between s and the last one that keeps it.
func (s *span) censusBefore(c *census, set uint64, n int) (gap int) {
	for k := s.censuses; k != nil; k = k.next {
		if k.set == set && k.n == n {
			*c = k.census
			return 0
		}
	}
	if s.before == nil {
		return 0
	}
	gap = s.before.censusBefore(c, set, n) + 1
	if c.add(s.before, s.from, set, n); gap == censusGap {
		s.censuses = &keptCensus{set, n, *c, s.censuses}
	}
	return gap % censusGap
}

// latest returns the last span of a set, and its end, among s and those before it. s ends at end, and may be nil.
func (s *span) latest(set uint64, end place) (*span, place) {
	for passed := 0; s != nil && set>>s.label&1 == 0; passed++ {
		if passed == censusGap {
			var c census
			s.censusBefore(&c, set, 0)
			return c.last, c.lastEnd
		}
		s, end = s.before, s.from
	}
	return s, end
}
