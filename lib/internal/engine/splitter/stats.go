package splitter

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"github.com/cep/cep/lib/internal/engine/protocol"
)

// Stats is what --stats writes. A figure that needs feedback is null on one-way lanes.
type Stats struct {
	Events         uint64          `json:"events"`
	Windows        uint64          `json:"windows"`
	Copies         uint64          `json:"copies"`
	CopiesPerEvent float64         `json:"copies_per_event"`
	BytesSent      uint64          `json:"bytes_sent"`
	LatencyP50     *float64        `json:"latency_p50_ms"`
	LatencyP99     *float64        `json:"latency_p99_ms"`
	LatencyMax     *float64        `json:"latency_max_ms"`
	OverBound      *float64        `json:"over_bound"`
	Moves          uint64          `json:"moves"`
	Instances      []InstanceStats `json:"instances"`
	Emulated       string          `json:"emulated,omitempty"` // the workload whose costs the operators waited out
}

// InstanceStats is one instance's share.
type InstanceStats struct {
	Windows uint64   `json:"windows"`
	Copies  uint64   `json:"copies"`
	Busy    *float64 `json:"busy"`
}

// tally is the running figures behind Stats.
type tally struct {
	events, routed, copies, bytes, moves uint64
	counts                               protocol.Counts // from the operators
	queued, up                           int

	bound     time.Duration
	latencies *hdrhistogram.Histogram // in microseconds
	worst     time.Duration
	over      int64
	began     time.Duration
	load      load
}

const longestLatency = 24 * time.Hour

func newTally(bound time.Duration) tally {
	return tally{bound: bound, latencies: hdrhistogram.New(1, longestLatency.Microseconds(), 3)}
}

func (s *Splitter) observe(now time.Duration) {
	if s.routed == 0 {
		s.began = now
	}
	s.now = max(s.now, now)
}

// measure records the latencies of a lane's copies, up to so many rows.
func (t *tally) measure(l *lane, rows uint64, now time.Duration) {
	for l.dues.Len() > 0 {
		from, end := l.dues.Front(), dueFrom{rows: l.rows, copies: l.copies}
		if l.dues.Len() > 1 {
			end = l.dues.Items()[1]
		}
		if end.rows > from.rows && rows > from.rows {
			// Where rules share events there are fewer copies than rows, and part of a group gets its share of them.
			done := min(rows, end.rows) - from.rows
			copies := (end.copies - from.copies) * done / (end.rows - from.rows)
			t.record(max(now-from.due, 0), int64(copies))
			from.rows, from.copies = from.rows+done, from.copies+copies
		}
		if from.rows < end.rows || l.dues.Len() == 1 { // the last may yet grow
			return
		}
		l.dues.Drop(1)
	}
}

func (t *tally) record(latency time.Duration, copies int64) {
	t.latencies.RecordValues(min(latency, longestLatency).Microseconds(), copies) // in range, so it cannot fail
	if t.worst = max(t.worst, latency); t.bound > 0 && latency > t.bound {
		t.over += copies
	}
}

// Stats returns the figures so far.
func (s *Splitter) Stats() Stats {
	stats := Stats{Events: s.events, Copies: s.copies, BytesSent: s.bytes, Moves: s.moves}
	if s.routed > 0 {
		stats.CopiesPerEvent = float64(s.copies) / float64(s.routed)
	}
	for _, l := range s.lanes {
		instance := InstanceStats{Windows: l.windows, Copies: l.copies + l.shipped}
		if s.board.TwoWay {
			instance.Busy = new(min(float64(l.busy)/float64(max(s.now-s.began, 1)), 1))
		}
		stats.Windows += l.windows
		stats.Instances = append(stats.Instances, instance)
	}
	if !s.board.TwoWay {
		return stats
	}
	worst := float64(s.worst.Microseconds()) / 1000
	quantile := func(percent float64) *float64 {
		return new(min(float64(s.latencies.ValueAtPercentile(percent))/1000, worst))
	}
	stats.LatencyP50, stats.LatencyP99, stats.LatencyMax = quantile(50), quantile(99), &worst
	if s.bound > 0 {
		stats.OverBound = new(float64(s.over) / float64(max(s.latencies.TotalCount(), 1)))
	}
	return stats
}
