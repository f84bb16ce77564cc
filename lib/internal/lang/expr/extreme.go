package expr

import (
	"math"

	"github.com/cep/cep/lib/event"
)

// leaders is the state of MIN and MAX. `<` is not transitive on text of which
// only some spells numbers: '9' < '10' < '5x' < '9'. So numbers, with the text
// that spells them, compete in one league and all other values in another, and
// the two leaders meet only at the end. Rows can then be grouped in any way.
type leaders struct {
	best  [2]event.Value // of each league; the earliest on a tie
	mixed bool           // two values of one league have no order
}

func leagueOf(v event.Value) int {
	if n, ok := number(v); ok && !math.IsNaN(toFloat(n)) {
		return 0
	}
	return 1
}

func (l *leaders) add(side order, v event.Value) {
	best := &l.best[leagueOf(v)]
	if best.IsNull() {
		*best = v
	} else if o := rank(v, *best); o == side {
		*best = v
	} else if o == unordered {
		l.mixed = true
	}
}

func (l *leaders) addAll(side order, later *leaders) {
	l.mixed = l.mixed || later.mixed
	for _, v := range later.best {
		if !v.IsNull() {
			l.add(side, v)
		}
	}
}

func (l *leaders) value(env *Env, side order) event.Value {
	switch {
	case l.mixed:
		return env.mixed()
	case l.best[1].IsNull():
		return l.best[0]
	case l.best[0].IsNull():
		return l.best[1]
	}
	return env.extreme(side, l.best[0], l.best[1])
}

func (l *leaders) appendState(b []byte) []byte {
	if l.mixed {
		return append(b, 0)
	}
	return event.Append(append(b, 1), l.best[:]...)
}

// ladder finds the best of any range of a growing list in logarithmic time,
// without comparing items. Each item points to the nearest earlier one that it
// does not beat, so the best of a range is the farthest that its last item leads
// to. The jumps are those of Myers's random-access stack. Item i is rung i+1.
type ladder []rung

type rung struct{ parent, jump, depth int32 }

// push adds an item, of which beats says whether it is better than an earlier one.
func (l *ladder) push(beats func(earlier int) bool) {
	if len(*l) == 0 {
		*l = append(*l, rung{})
	}
	rungs := *l
	parent := int32(len(rungs) - 1)
	for parent > 0 && beats(int(parent-1)) {
		parent = rungs[parent].parent
	}
	added := rung{parent, parent, rungs[parent].depth + 1}
	if far := rungs[rungs[parent].jump]; rungs[parent].depth-far.depth == far.depth-rungs[far.jump].depth {
		added.jump = far.jump
	}
	*l = append(rungs, added)
}

// best returns the earliest of the best items in a range that is not empty.
func (l ladder) best(from, to int) int {
	for at := to; ; {
		if r := l[at]; int(r.jump) > from {
			at = int(r.jump)
		} else if int(r.parent) > from {
			at = int(r.parent)
		} else {
			return at - 1
		}
	}
}

// extremeTable is the table of MIN and MAX.
type extremeTable struct {
	side    order
	before  [][2]int32 // for each row and for the end: how many members each league has before it
	members [2][]member
	ladders [2]ladder
}

type member struct {
	row   int32
	clash int32 // the latest member that has no order with its successor, up to this one; or -1
}

func (t *extremeTable) push(values []event.Value) (bytes int64) {
	row := len(values) - 1
	v, counts := values[row], t.before[row]
	if !v.IsNull() {
		league := leagueOf(v)
		members, added := t.members[league], member{int32(row), -1}
		if last := len(members) - 1; last >= 0 {
			if added.clash = members[last].clash; rank(v, values[members[last].row]) == unordered {
				added.clash = int32(last)
			}
		}
		t.ladders[league].push(func(earlier int) bool { return rank(v, values[members[earlier].row]) == t.side })
		t.members[league] = append(members, added)
		counts[league]++
	}
	t.before = append(t.before, counts)
	return 28
}

func (t *extremeTable) fold(f *fold, values []event.Value, from, to int) {
	for league, members := range t.members {
		if first, end := t.before[from][league], t.before[to][league]; first < end {
			f.count += int64(end - first)
			f.leaders.mixed = f.leaders.mixed || members[end-1].clash >= first
			f.leaders.add(t.side, values[members[t.ladders[league].best(int(first), int(end))].row])
		}
	}
}
