package splitter

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"
	"unsafe"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/lang/expr"
	"github.com/cep/cep/lib/internal/policy/schedule"
	"github.com/cep/cep/lib/internal/queue"
)

// retention is the rows that are kept for replay. Most are not needed for
// long, so they go to the end of one log, whose old blocks are dropped unread.
// Only a block that some long window pins is dealt out to the partitions, so
// that one silent key does not keep the rows of all others.
type retention struct {
	keep           bool
	limit          int64
	retained       int64 // bytes
	sweepAt        int64
	unweighed      int // about the bytes that may have been added since the last look at the limit
	partitionCount int
	elsewhere      int64 // what the Finder holds
	elsewhereRule  int   // for which rule it holds most

	log         queue.Queue[block]
	tail        block // which follows the log
	spareBlocks [][]byte
	scratch     []byte // in place of the log, if nothing is kept
}

type block struct {
	rows []byte
	last uint64 // the Seq of its last row
}

const (
	blockBytes = 64 << 10
	logBlocks  = 64 // more are dealt out
)

// A retained row is its seq, time, holds and due as 64 bits each; its rule,
// its partition and the length of its values as 32; a byte that says whether it
// opened a window; and the values as msgpack.
const retainedHead = 45

var order = binary.LittleEndian

type retainedRow []byte

func firstRow(rows []byte) retainedRow   { return rows[:retainedHead+order.Uint32(rows[40:])] }
func (r retainedRow) seq() uint64        { return order.Uint64(r) }
func (r retainedRow) opens() bool        { return r[44] != 0 }
func (r retainedRow) due() time.Duration { return time.Duration(order.Uint64(r[24:])) }

func (r retainedRow) values() []byte { return r[retainedHead:] }

func (r retainedRow) readHead(row *expr.Row) {
	row.Seq, row.Time, row.Satisfies = r.seq(), int64(order.Uint64(r[8:])), order.Uint64(r[16:])
}

// encode returns a row's values as msgpack, good until the next call. It retains the row, if any are kept.
func (s *Splitter) encode(u *match.Use, due time.Duration) (values []byte) {
	if !s.keep {
		s.scratch = event.Append(s.scratch[:0], u.Row.Values...)
		s.unweighed += int(windowBytes)
		return s.scratch
	}
	tail := &s.tail
	if len(tail.rows) >= blockBytes {
		s.closeBlock()
	}
	start := len(tail.rows)
	b := event.Append(slices.Grow(tail.rows, retainedHead)[:start+retainedHead], u.Row.Values...)
	head, values := (*[retainedHead]byte)(b[start:]), b[start+retainedHead:]
	order.PutUint64(head[:], u.Row.Seq)
	order.PutUint64(head[8:], uint64(u.Row.Time))
	order.PutUint64(head[16:], u.Row.Satisfies)
	order.PutUint64(head[24:], uint64(due))
	order.PutUint32(head[32:], uint32(u.Rule))
	order.PutUint32(head[36:], u.Partition)
	order.PutUint32(head[40:], uint32(len(values)))
	if head[44] = 0; u.Opens {
		head[44] = 1
	}
	tail.rows, tail.last = b, u.Row.Seq
	s.retained += int64(len(b) - start)
	s.unweighed += int(windowBytes) + len(values)
	return values
}

func (s *Splitter) closeBlock() {
	s.log.Push(s.tail)
	if n := len(s.spareBlocks); n > 0 {
		s.tail.rows, s.spareBlocks = s.spareBlocks[n-1], s.spareBlocks[:n-1]
	} else {
		s.tail.rows = make([]byte, 0, blockBytes+blockBytes/8) // with room for the row that fills it
	}
}

// deal empties the log but for its last blocks. It moves the rows from each partition's needed on to that partition.
func (s *Splitter) deal(leave int) {
	if leave == 0 && len(s.tail.rows) > 0 {
		s.closeBlock()
	}
	for s.log.Len() > leave {
		for rest := s.log.Front().rows; len(rest) > 0; {
			row := firstRow(rest)
			rest = rest[len(row):]
			if p := s.partitions[order.Uint32(row[32:])][order.Uint32(row[36:])]; row.seq() >= p.needed {
				p.retained = append(p.retained, row...)
				s.retained += int64(len(row))
			}
		}
		s.dropBlock()
	}
}

func (s *Splitter) dropBlock() {
	rows := s.log.Front().rows
	if s.retained -= int64(len(rows)); cap(rows) <= 2*blockBytes && len(s.spareBlocks) < logBlocks {
		s.spareBlocks = append(s.spareBlocks, rows[:0])
	}
	s.log.Drop(1)
}

const (
	windowBytes    = int64(unsafe.Sizeof(schedule.Window{}) + unsafe.Sizeof(entry{}))
	partitionBytes = int64(unsafe.Sizeof(partition{}) + unsafe.Sizeof(schedule.Holder{}))
)

// Memory estimates the bytes that windows and their rows hold.
func (s *Splitter) Memory() int64 {
	return s.retained + s.elsewhere + int64(s.Open())*windowBytes + int64(s.partitionCount)*partitionBytes
}

// weighEvery is the bytes by which memory can pass its limit unseen.
const weighEvery = 4 << 10

func (s *Splitter) checkMemory() error {
	s.unweighed = 0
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
	oldest := uint64(math.MaxUint64)
	for p := range s.allPartitions {
		oldest = min(oldest, p.needed)
	}
	for s.log.Len() > 0 && s.log.Front().last < oldest {
		s.dropBlock()
	}
	if s.Memory() > s.limit {
		s.deal(0)
	} else {
		s.deal(logBlocks)
	}
	for p := range s.allPartitions {
		rest := p.retained
		for len(rest) > 0 && firstRow(rest).seq() < p.needed {
			rest = rest[len(firstRow(rest)):]
		}
		s.retained, p.needed = s.retained-int64(len(p.retained)-len(rest)), 0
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
