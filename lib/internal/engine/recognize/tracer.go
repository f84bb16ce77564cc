package recognize

// tracer reads a window's match out of the logs of its run and those above it.
type tracer struct {
	path   []*run
	spans  []span // the last first
	budget int
}

// locate returns the best match so far of r's window. It leaves in path the runs from r up to the one that found it.
func (t *tracer) locate(r *run) finish {
	best, top := r.best, 0
	t.path = append(t.path[:0], r)
	for below := r; below.parent != nil; below = below.parent {
		if above := below.parent.best; above.found && above.end >= below.joined {
			best, top = above, len(t.path)
		}
		t.path = append(t.path, below.parent)
	}
	t.path = t.path[:top+1]
	return best
}

// trace gives roles to the rows of the match that locate found, unless that takes
// more steps than the budget. The spans are good until the next call.
func (t *tracer) trace(best finish, budget int) (h history, done bool) {
	t.spans, t.budget = t.spans[:0], budget
	thread, end, start := best.thread, best.end, t.path[0].start
	for i := len(t.path) - 1; i >= 0; i-- {
		from := start
		if i > 0 {
			from = t.path[i-1].joined
		}
		thread, end = t.follow(t.path[i].log, thread, from, end), from
	}
	if t.budget < 0 {
		return history{}, false
	}
	return t.history(start, best.end), true
}

// retrace is trace for a scout that has found a match.
func (t *tracer) retrace(s *scout) history {
	t.spans = t.spans[:0]
	for thread, i := s.best.thread, s.best.end-1; i >= s.start; i-- {
		o := (*s.lineages[uint(i-s.start)%maxScouted])[thread]
		t.prepend(i, o.role)
		thread = o.thread
	}
	return t.history(s.start, s.best.end)
}

// prepend gives a role to the rows from there up to those that have one.
func (t *tracer) prepend(from place, r role) {
	if last := len(t.spans) - 1; last >= 0 && t.spans[last].role == r {
		t.spans[last].from = from
	} else {
		t.spans = append(t.spans, span{from: from, role: r})
	}
}

func (t *tracer) history(start, end place) history {
	h := history{start: start, end: end}
	for i := len(t.spans) - 1; i >= 0; i-- {
		t.spans[i].before, h.last = h.last, &t.spans[i]
	}
	return h
}

// follow goes back along a thread from end to from, and returns the thread that it was there.
func (t *tracer) follow(log []note, thread int32, from, end place) int32 {
	for n := noteOf(log, end-1); end > from; {
		if t.budget--; t.budget < 0 {
			break
		}
		if log[n].from == end {
			n--
		}
		o := (*log[n].lineage)[thread]
		if end--; o.thread == thread { // a loop: all the note's rows went the same way
			end = max(log[n].from, from)
		}
		t.prepend(end, o.role)
		thread = o.thread
	}
	return thread
}
