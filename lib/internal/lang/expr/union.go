package expr

import "slices"

// countDistinct is addStretches for COUNT(DISTINCT). Order does not matter to
// a count, so the long stretches go first, and their values are never listed.
func (f *fold) countDistinct(env *Env, stretches []Stretch, forState bool) {
	long := 0
	for i := range stretches {
		if !f.isShort(&stretches[i]) {
			stretches[long], stretches[i] = stretches[i], stretches[long]
			long++
		}
	}
	if long > 0 {
		f.countLong(env, stretches[:long], forState)
	}
	f.addStretches(env, stretches[long:])
}

func (f *fold) countLong(env *Env, stretches []Stretch, forState bool) {
	var m *summary
	parts := f.scratch.parts[:0]
	for i := range stretches {
		s := &stretches[i]
		if m = f.summaryOf(s); len(stretches) == 1 && f.count == 0 {
			if running := m.run(env, s); running != nil {
				f.addAll(running)
				return
			}
		}
		for from := s.From; from < s.To; {
			p := m.part(env, s, from)
			p.addCounts(f)
			parts, from = append(parts, p), from+p.to-p.from
		}
	}
	if f.scratch.parts = parts; !forState && f.count == 0 && f.countAroundRichest(parts) {
		return
	}
	u := m.unionOf(f.seen, parts)
	f.count, f.digest, f.scratch.counted = f.count+u.count, digest{f.digest[0] + u.digest[0], f.digest[1] + u.digest[1]}, parts
}

// countAroundRichest counts the values of parts if all but one have few, and reports whether it did.
func (f *fold) countAroundRichest(parts []part) bool {
	richest, most, all := 0, 0, 0
	for i, p := range parts {
		count := p.distinct()
		if all += count; count > most {
			richest, most = i, count
		}
	}
	if all-most > fewRows {
		return false
	}
	f.count, f.scratch.counted = int64(most), parts[richest:richest+1]
	for i, p := range parts {
		if i != richest {
			p.table.fold(f, p.values, p.from, p.to)
		}
	}
	return true
}

// union counts the values that some parts have and a set has not. No table
// can tell that, but the next question is nearly always close to an earlier one:
// the same run with one more row, or the next window. So a union moves its ends.
type union struct {
	without valueSet
	parts   []part
	count   int64
	digest  digest
}

// unions holds a union for each run, which it knows by the things that more rows do not change.
type unions struct {
	byRun  map[unionKey]*union
	latest *union
}

type unionKey struct {
	without         valueSet
	first           *segment
	from, lastStart int
}

const unionBytes = 200

func (m *summary) unionOf(without valueSet, parts []part) *union {
	last := parts[len(parts)-1]
	key := unionKey{without, parts[0].segment, parts[0].from, last.from}
	if m.unions != nil && len(m.unions.byRun) > 2*(m.segments[len(m.segments)-1].end()-m.segments[0].start) {
		m.forgetUnions() // most are of runs that have ended
	}
	if m.unions == nil {
		m.unions = &unions{byRun: map[unionKey]*union{}, latest: new(union)}
	}
	u := m.unions.byRun[key]
	if u == nil {
		copied := *m.unions.latest
		u, copied.parts = &copied, slices.Clone(copied.parts)
		m.unions.byRun[key] = u
		m.owner.bytes += unionBytes
	}
	if m.unions.latest = u; u.isNear(without, parts) {
		u.moveTo(parts)
	} else {
		u.recount(without, parts)
	}
	return u
}

func (m *summary) forgetUnions() {
	if m.unions != nil {
		m.owner.bytes -= int64(len(m.unions.byRun)) * unionBytes
		m.unions = nil
	}
}

// isNear reports whether moving to parts is possible, and cheaper than counting afresh.
func (u *union) isNear(without valueSet, parts []part) bool {
	if u.without != without || len(u.parts) != len(parts) {
		return false
	}
	distance := 0
	for i, p := range parts {
		old := u.parts[i]
		if old.segment != p.segment {
			return false
		}
		distance += max(p.from-old.from, old.from-p.from) + max(p.to-old.to, old.to-p.to)
	}
	for i := 0; i < len(parts) && distance > fewRows; i++ {
		distance -= parts[i].distinct()
	}
	return distance <= fewRows
}

func (u *union) moveTo(parts []part) {
	for i, goal := range parts {
		p := &u.parts[i]
		for ; p.to < goal.to; p.to++ {
			u.change(p.segment, p.to, 1)
		}
		for ; p.from > goal.from; p.from-- {
			u.change(p.segment, p.from-1, 1)
		}
		for p.to > goal.to {
			p.to--
			u.change(p.segment, p.to, -1)
		}
		for p.from < goal.from {
			p.from++
			u.change(p.segment, p.from-1, -1)
		}
	}
}

func (u *union) recount(without valueSet, parts []part) {
	*u = union{without: without, parts: u.parts[:0]}
	for _, p := range parts {
		p.table.(*distinctTable).eachFirst(p.from, p.from, p.to, func(row int) { u.change(p.segment, row, 1) })
		u.parts = append(u.parts, p)
	}
}

// change counts a row that is about to enter the parts (1) or has just left them (-1), unless another row has its value.
func (u *union) change(g *segment, row int, by int64) {
	v := g.values[row]
	if k := KeyOf(v); !v.IsNull() && !u.without.has(k) && !anyHas(u.parts, k) {
		u.count += by
		u.digest.add(k, by)
	}
}
