package splitter

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/expr"
	"github.com/cep/cep/lib/internal/schedule"
)

// retention accounts for the rows that are kept for replay. Each partition
// has its own, so that one silent key does not pin the rows of all others.
type retention struct {
	keep           bool
	limit          int64
	retained       int64 // bytes
	sweepAt        int64
	partitionCount int
	elsewhere      int64 // what the Finder holds
	elsewhereRule  int   // for which rule it holds most
}

// A retained row is its seq, time, holds and due as 64 bits each, the length
// of its values as 32, and the values as msgpack.
const retainedHead = 36

var order = binary.LittleEndian

type retainedRow []byte

func firstRow(rows []byte) retainedRow   { return rows[:retainedHead+order.Uint32(rows[32:])] }
func (r retainedRow) seq() uint64        { return order.Uint64(r) }
func (r retainedRow) due() time.Duration { return time.Duration(order.Uint64(r[24:])) }

func (r retainedRow) decode(row *expr.Row) {
	row.Seq, row.Time, row.Holds = r.seq(), int64(order.Uint64(r[8:])), order.Uint64(r[16:])
	event.Decode(row.Values, string(r[retainedHead:])) // it cannot fail on what retain wrote
}

func (s *Splitter) retain(p *partition, row *expr.Row, due time.Duration) {
	start := len(p.retained)
	b := event.Append(slices.Grow(p.retained, retainedHead)[:start+retainedHead], row.Values...)
	head := b[start : start+retainedHead]
	order.PutUint64(head, row.Seq)
	order.PutUint64(head[8:], uint64(row.Time))
	order.PutUint64(head[16:], row.Holds)
	order.PutUint64(head[24:], uint64(due))
	order.PutUint32(head[32:], uint32(len(b)-start-retainedHead))
	p.retained = b
	s.retained += int64(len(b) - start)
}

const (
	windowBytes    = int64(unsafe.Sizeof(schedule.Window{}) + unsafe.Sizeof(entry{}))
	partitionBytes = int64(unsafe.Sizeof(partition{}) + unsafe.Sizeof(schedule.Holder{}))
)

// Memory estimates the bytes that windows and their rows hold.
func (s *Splitter) Memory() int64 {
	return s.retained + s.elsewhere + int64(s.board.Open)*windowBytes + int64(s.partitionCount)*partitionBytes
}

func (s *Splitter) checkMemory() error {
	if s.retained > s.sweepAt || s.Memory() > s.limit {
		if s.sweep(); s.Memory() > s.limit {
			return s.outgrown()
		}
	}
	return nil
}

// sweep lets go of the rows before each partition's oldest unfinished window.
// It runs when retention has grown by as much as the sweep costs.
func (s *Splitter) sweep() {
	for p := range s.allPartitions {
		if p.needed = math.MaxUint64; p.Oldest != nil {
			p.needed = p.Oldest.Opener.Seq
		}
	}
	closed := s.closed.Items()
	for i := range closed {
		a := &closed[i]
		a.partition.needed = min(a.partition.needed, a.opener)
	}
	for p := range s.allPartitions {
		rest := p.retained
		for len(rest) > 0 && firstRow(rest).seq() < p.needed {
			rest = rest[len(firstRow(rest)):]
		}
		s.retained -= int64(len(p.retained) - len(rest))
		if len(p.retained) < cap(p.retained)/4 {
			p.retained = append([]byte(nil), rest...)
		} else if len(rest) < len(p.retained) {
			p.retained = p.retained[:copy(p.retained, rest)]
		}
	}
	s.sweepAt = s.retained + s.retained/2 + int64(s.partitionCount)*partitionBytes/4 + 1<<20
}

// outgrown is an error, and not a pause, because only more input closes windows.
func (s *Splitter) outgrown() error {
	var most int64
	var rule, windows int
	for r, partitions := range s.partitions {
		size, open := int64(len(partitions))*partitionBytes, 0
		for _, p := range partitions {
			size += int64(len(p.retained))
			for _, h := range p.Holders {
				open += h.Windows
			}
		}
		if r == s.elsewhereRule {
			size += s.elsewhere
		}
		if size += int64(open) * windowBytes; size > most {
			most, rule, windows = size, r, open
		}
	}
	return fmt.Errorf("rule %s: its keys, its %d open windows and their events have outgrown --memory (%d bytes); raise it, or shorten the windows",
		s.board.Rules[rule].Name, windows, s.limit)
}
