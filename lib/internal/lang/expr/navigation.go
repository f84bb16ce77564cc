package expr

import "github.com/cep/cep/lib/event"

// historyOffset is an OpLast's offset in a History, which lacks the row on offer. That row is at -1.
func (n *Node) historyOffset() int {
	if n.Offered {
		return n.Offset - 1
	}
	return n.Offset
}

// isLastSlot reports whether n is one slot of a row that History.Last gives.
func (n *Node) isLastSlot() bool {
	return n.Op == OpLast && n.historyOffset() >= 0 && n.Shift == 0 && !n.Final && n.Args[0].Op == OpSlot
}

func (env *Env) history(final bool) History {
	if final && env.Final != nil {
		return env.Final
	}
	return env.History
}

// evaluateAt evaluates e in another row than that on offer.
func (env *Env) evaluateAt(t Taken, e Expression) event.Value {
	row, label := env.Row, env.label
	env.Row, env.label = t.Row, t.Label
	v := e(env)
	env.Row, env.label = row, label
	return v
}

func compileNavigation(n *Node) Expression {
	if n.isLastSlot() {
		set, offset, slot := n.Set, n.historyOffset(), n.Args[0].Slot.Index
		return func(env *Env) event.Value {
			if row := env.History.Last(set, offset).Row; row != nil {
				return row.Values[slot]
			}
			return null
		}
	}
	locate, value, shift := locator(n), Compile(n.Args[0]), n.Shift
	return func(env *Env) event.Value {
		t := locate(env)
		if t.Row != nil && shift != 0 {
			t = env.near(t.Row, shift, n)
		}
		if t.Row == nil {
			return null
		}
		return env.evaluateAt(t, value)
	}
}

func locator(n *Node) func(*Env) Taken {
	set, offset, final, own := n.Set, n.Offset, n.Final, n.Own
	switch {
	case n.Op == OpLast && n.historyOffset() < 0:
		return func(env *Env) Taken { return Taken{env.Row, own} }
	case n.Op == OpLast:
		offset = n.historyOffset()
		return func(env *Env) Taken { return env.history(final).Last(set, offset) }
	case !n.Offered:
		return func(env *Env) Taken { return env.history(final).First(set, offset) }
	}
	return func(env *Env) Taken {
		t := env.History.First(set, offset)
		if t.Row == nil && env.History.Count(set) == offset {
			return Taken{env.Row, own}
		}
		return t
	}
}

// near is NEXT. It may land on the row on offer, whose label only n knows.
func (env *Env) near(row *Row, shift int, n *Node) Taken {
	t := env.Partition.Near(row, shift)
	if n.Own != NoLabel && t.Row != nil && t.Row.Seq == env.Row.Seq {
		t.Label = n.Own
	}
	return t
}

func compileClassifier(n *Node) Expression {
	labels, shift := n.Labels, n.Shift
	return func(env *Env) event.Value {
		t := Taken{env.Row, env.label}
		if shift != 0 {
			t = env.Partition.Near(env.Row, shift)
		}
		if t.Row == nil || t.Label == NoLabel {
			return null
		}
		return labels[t.Label]
	}
}
