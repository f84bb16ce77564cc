package sim

import (
	"time"

	"github.com/cep/cep/lib/internal/engine/protocol"
	"github.com/cep/cep/lib/internal/policy/schedule"
)

// stateSize is what the state of some windows would take. The simulator runs no matcher, so it goes by the rule's Holding.
type stateSize struct{ rows, bytes int }

// stateOf returns the size of a hand-over's state.
func (o *operators) stateOf(h *schedule.HandOver) stateSize {
	holding := o.workload.Rules[h.Rule].Holding
	var rows, positions float64
	for windows := range h.ByPartition {
		p, oldest := windows[0].Partition, windows[0]
		gathered, span := o.account(h.Rule, p.ID).gathered, p.Rows-oldest.Start
		if holding.Gathers != 0 {
			span = gathered - o.opened[oldest.ID].gathered
		}
		rows += min(holding.Rows(float64(len(windows)), float64(span)), float64(p.Rows-oldest.Start))
		for _, w := range windows {
			positions += float64(gathered - o.opened[w.ID].gathered)
		}
	}
	return stateSize{int(rows + 0.5), int(holding.Items(rows, positions) * schedule.StateBytes)}
}

// stateTime returns the time that it takes to save so many bytes of state, or to load them.
func stateTime(bytes int) time.Duration {
	return time.Duration(float64(bytes) / schedule.StateBytes * schedule.StateSeconds * 1e9)
}

// Requested has the giver save the state once it has worked off its queue, and answer.
func (o *operators) Requested(h *schedule.HandOver) {
	o.Scheduler.Requested(h)
	size, giver := o.stateOf(h), &o.all[h.From]
	o.work(giver, stateTime(size.bytes))
	o.report(giver, report{state: &size})
}

// Moved takes a window off its giver's account. It is on the taker's once it is handed over.
func (o *operators) Moved(w *schedule.Window, from int) {
	o.account(w.Partition.Rule, w.Partition.ID).sums[from] -= o.opened[w.ID].openers
	o.Scheduler.Moved(w, from)
}

// answer gives the splitter a state. No operator reads it, so one byte stands for all of it.
func (o *operators) answer(giver int, size stateSize, now time.Duration) error {
	o.shipped, o.answered = stateSize{o.shipped.rows + size.rows, o.shipped.bytes + size.bytes}, size.bytes
	return o.splitter.State(giver, protocol.State{Bytes: []byte{0}, Rows: size.rows}, now)
}

// HandedOver has the taker load the state.
func (o *operators) HandedOver(h *schedule.HandOver, now time.Duration) {
	if o.now = max(o.now, now); !h.FromOpeners {
		h.Bytes = o.answered
		o.work(&o.all[h.To], stateTime(h.Bytes))
	}
	for windows := range h.ByPartition {
		a, sum := o.account(h.Rule, windows[0].Partition.ID), uint64(0)
		for _, w := range windows {
			sum += o.opened[w.ID].openers
		}
		a.sums[h.To] += sum
		a.replayed = float64(sum) / float64(len(windows))
	}
	o.Scheduler.HandedOver(h, now)
}
