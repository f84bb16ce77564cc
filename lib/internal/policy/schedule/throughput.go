package schedule

import (
	"time"
)

// throughput is auto without a bound. It keeps every instance busy, in batches
// that are several windows long, so that few events are sent twice. A partition
// stays where it is for as long as its instance keeps up.
type throughput struct {
	placer
	board  *Board
	costs  []meanCost // by instance
	cursor int

	nextShift uint64 // the board's Rows before which no light partition leaves its instance

	// Reading pauses while this instance has more than so many copies queued.
	waitFor, waitAbove int
}

// meanCost is the seconds that a copy takes. It starts high, since a run's first
// copies are cheap, and all of a file may be placed before many are measured.
type meanCost struct {
	seconds, samples float64
	serial           int // of the instance
}

const (
	firstCost  = 2e-3
	costMemory = 64 // samples
)

// stay is a partition's current batch.
type stay struct {
	instance   int
	start, all uint64 // the partition's rows, and those of all partitions, when it began
	check      uint64 // the partition's rows at which it is next looked at
}

const (
	// A batch that is n windows long sends 1 + 1/n copies of an event.
	shortestBatch = 2.5
	blindBatch    = 4  // without feedback
	lightBatch    = 16 // of a partition that has a small part of the load

	// Windows that share a placement keep their rows together, so not too many may.
	maxCovers = 64

	// An instance is behind when it has this much work queued, or so many copies.
	behindSeconds = 0.02
	behindCopies  = 1 << 15
)

func newThroughput(b *Board) Scheduler {
	return &throughput{board: b, waitFor: -1}
}

func (s *throughput) Place(w *Window) int {
	p := w.Partition
	batch, _ := p.Memo.(*stay)
	switch {
	case batch == nil && p.Oldest == nil: // very many keys may each have one window, so a batch starts only with a second
		return s.idlest(p, -1)
	case batch == nil:
		batch = new(stay)
		p.Memo = batch
		s.begin(p, batch, p.Newest.Instance)
	case p.Oldest == nil || s.board.Instances[batch.instance].Down:
		s.begin(p, batch, s.idlest(p, -1))
	case p.Rows >= batch.check:
		s.review(p, batch)
	}
	w.Covers = uint16(min(batch.check-p.Rows-1, maxCovers))
	return batch.instance
}

func (s *throughput) begin(p *Partition, batch *stay, instance int) {
	*batch = stay{instance: instance, start: p.Rows, all: s.board.Rows, check: p.Rows + 1}
}

// review ends a batch that is long enough, if another instance would get more done.
func (s *throughput) review(p *Partition, batch *stay) {
	rows, span := float64(p.Rows-batch.start), float64(p.Rows-p.Oldest.Start)
	if s.board.Rules[p.Rule].OpenEnded {
		span = 1 // its windows stay on the board while they queue, so their length there says nothing
	}
	batch.check = p.Rows + 1 + uint64(max(span, rows/4)/16)
	share := rows / float64(s.board.Rows-batch.all)
	heavy := share*float64(len(s.board.Instances)) >= 0.5
	switch {
	case !s.board.TwoWay:
		if heavy && rows >= blindBatch*span {
			s.begin(p, batch, s.board.Next(batch.instance))
		}
	case rows < shortestBatch*span || !s.behind(batch.instance):
	case heavy:
		next := s.idlest(p, batch.instance)
		s.waitFor, s.waitAbove = next, int(rows)
		s.begin(p, batch, next)
	case rows >= lightBatch*span && s.board.Rows >= s.nextShift:
		// One at a time, or all would rush to the same idle instance.
		if next := s.idlest(p, -1); s.backlog(next) < s.backlog(batch.instance)/4 {
			s.nextShift = s.board.Rows + uint64(span/share)
			s.begin(p, batch, next)
		}
	}
}

// cost returns what is known of the operator that has a slot now.
func (s *throughput) cost(instance int) *meanCost {
	for instance >= len(s.costs) {
		s.costs = append(s.costs, meanCost{})
	}
	mean := &s.costs[instance]
	if serial := s.board.Instances[instance].Serial; mean.samples == 0 || mean.serial != serial {
		*mean = meanCost{firstCost, 1, serial}
	}
	return mean
}

func (s *throughput) backlog(instance int) float64 {
	return s.cost(instance).seconds * float64(s.board.Instances[instance].Queued)
}

func (s *throughput) behind(instance int) bool {
	return s.backlog(instance) >= behindSeconds || s.board.Instances[instance].Queued >= behindCopies
}

// idlest returns the instance with the least work, other than except if there
// is another. A queue counts only once it is behind; below that, keys go where
// the fewest windows are, since queues come and go and keys stay.
func (s *throughput) idlest(p *Partition, except int) int {
	best, leastBacklog, fewest := -1, 0.0, 0
	keyed := s.board.Rules[p.Rule].Keyed
	for i := range s.board.candidates(&s.cursor, nil) {
		backlog, windows := s.backlog(i), s.board.Instances[i].Windows
		if keyed && (s.cost(i).samples < costMemory || !s.behind(i)) {
			backlog = 0
		}
		if i != except && (best < 0 || backlog < leastBacklog || backlog == leastBacklog && windows < fewest) {
			best, leastBacklog, fewest = i, backlog, windows
		}
	}
	if best < 0 {
		return except
	}
	return best
}

func (s *throughput) Measured(instance int, cost time.Duration) {
	mean := s.cost(instance)
	mean.samples = min(mean.samples+1, costMemory)
	mean.seconds += (seconds(cost) - mean.seconds) / mean.samples
}

// Saturated holds input back while even the idlest instance has a batch
// waiting, so that the next is placed on what is known then.
func (s *throughput) Saturated() bool {
	if s.waitFor >= 0 && (s.board.Instances[s.waitFor].Queued <= s.waitAbove || !s.behind(s.waitFor)) {
		s.waitFor = -1
	}
	return s.waitFor >= 0
}
