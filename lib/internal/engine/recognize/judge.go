package recognize

import "encoding/binary"

// judge tells threads and runs apart by what conditions can read of their
// histories. What it knows is good for one row.
type judge struct {
	classes numbering // of histories
	local   []verdict // for each class, its number within the run at hand, if it has one yet
	states  numbering // of lists of threads with their classes
	holders []*run    // for each of those, the first run that came to it

	offers []offer // to the threads of the run at hand
	key    []byte

	memoBytes int64 // of the runs so far
}

// offer is a thread's history after a row, and the class of that, or -1 if the thread refused the row.
type offer struct {
	history
	class int
}

func (j *judge) reset() {
	j.classes.reset()
	j.states.reset()
	j.local, j.holders, j.memoBytes = j.local[:0], j.holders[:0], 0
}

// advanceByHistory tests each thread against its own history. It returns the
// first run of this turn that conditions cannot tell from r.
func (m *matcher) advanceByHistory(p *partition, r *run) *run {
	j := &m.judge
	j.offers = j.offers[:0]
	for i, at := range r.state.threads {
		j.offers = append(j.offers, m.offer(p, r.memories[i], m.automaton.code[at]))
	}
	m.verdicts = j.appendVerdicts(m.verdicts[:0])
	s := m.automaton.step(r.state, m.verdicts)
	r.advance(p, s)

	r.memories, j.key = r.memories[:0], j.key[:0]
	for i, o := range *s.lineage {
		r.memories = append(r.memories, j.offers[o.thread].history)
		j.key = binary.AppendUvarint(binary.AppendUvarint(j.key, uint64(s.to.threads[i])), uint64(j.offers[o.thread].class))
	}
	n := j.states.of(j.key)
	if n == len(j.holders) {
		j.holders = append(j.holders, r)
		j.memoBytes += int64(deepest(r.memories)) * m.form.Reads.MemoBytes
	}
	p.memoBytes = j.memoBytes
	return j.holders[n]
}

// deepest stands for the spans of all the histories, which share most of them.
func deepest(histories []history) (depth int32) {
	for _, h := range histories {
		depth = max(depth, h.last.depth)
	}
	return depth
}

// countCaches brings the partition's bytes up to date with what aggregates keep.
func (p *partition) countCaches() {
	now := p.summaries.Bytes() + p.memoBytes
	p.bytes, p.cacheBytes = p.bytes+now-p.cacheBytes, now
}

func (m *matcher) offer(p *partition, h history, in instruction) offer {
	if !in.mayTake(m.satisfied) {
		return offer{class: -1}
	}
	if m.show(p, h); m.byHistory>>in.label&1 != 0 && !m.form.Names[in.label].Residual(m.env) {
		return offer{class: -1}
	}
	j := &m.judge
	m.whole.history = h.with(in.role)
	j.key = m.form.Reads.AppendState(j.key[:0], m.env)
	class := j.classes.of(j.key)
	if class == len(j.local) {
		j.local = append(j.local, refused)
	}
	return offer{m.whole.history, class}
}

// appendVerdicts numbers the classes of the offers afresh, so that the step is likely to be a known one.
func (j *judge) appendVerdicts(verdicts []verdict) []verdict {
	last := refused
	for _, o := range j.offers {
		if o.class < 0 {
			verdicts = append(verdicts, refused)
			continue
		}
		if j.local[o.class] == refused {
			last++
			j.local[o.class] = last
		}
		verdicts = append(verdicts, j.local[o.class])
	}
	for _, o := range j.offers {
		if o.class >= 0 {
			j.local[o.class] = refused
		}
	}
	return verdicts
}
