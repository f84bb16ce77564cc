package merger

import (
	"time"

	"github.com/cep/cep/lib/internal/engine/loan"
	"github.com/cep/cep/lib/internal/engine/match"
	"github.com/cep/cep/lib/internal/engine/protocol"
	"github.com/cep/cep/lib/internal/queue"
)

// pending merges results frames, each sorted in itself. They stay encoded until their turn.
type pending struct {
	frames queue.Heap[*pendingFrame]
	bytes  int64
	lent   loan.Ledger

	now, longest time.Duration
}

type pendingFrame struct {
	*protocol.ResultReader
	size int64
	came time.Duration
}

func (p *pending) add(body string) error {
	f := &pendingFrame{protocol.NewResultReader(body), int64(len(body)), p.now}
	if !f.Next() {
		return f.Err()
	}
	f.Ticket.Against = p.lent.Statement()
	p.frames.Push(f)
	p.bytes += f.size
	return nil
}

// first returns the result with the least key, or nil.
func (p *pending) first() *match.Result {
	if len(p.frames) == 0 {
		return nil
	}
	return &p.frames[0].Result
}

// next drops the first result.
func (p *pending) next() error {
	f := p.frames[0]
	if f.Next() {
		p.frames.Sink(0)
		return nil
	}
	p.frames.Pop()
	f.Ticket.Against.Release()
	p.bytes, p.longest = p.bytes-f.size, max(p.longest, p.now-f.came)
	return f.Err()
}

func (f *pendingFrame) Before(other *pendingFrame) bool { return f.Key.Before(&other.Key) }
