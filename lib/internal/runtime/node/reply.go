package node

import (
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cep/cep/lib/internal/engine/protocol"
	"github.com/cep/cep/lib/internal/stream/frame"
)

// reply is an operator's output, which heartbeats share with results.
type reply struct {
	mutex    sync.Mutex
	out      io.Writer
	compress frame.Compression
	closed   atomic.Bool
}

func (r *reply) send(frames []byte) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.write(frames)
}

// sendLast lets nothing follow, from a heartbeat or from work that still goes on.
func (r *reply) sendLast(frames []byte) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	defer r.close()
	return r.write(frames)
}

func (r *reply) write(frames []byte) error {
	if r.closed.Load() {
		return io.ErrClosedPipe
	}
	_, err := r.out.Write(r.compress.Wrap(frames))
	return err
}

// beat shows that the operator lives, however long one event takes it.
func (r *reply) beat(every time.Duration) {
	time.AfterFunc(every, func() {
		if r.send(frame.Append(nil, protocol.HeartbeatFrame, struct{}{})) == nil {
			r.beat(every)
		}
	})
}

func (r *reply) close() { r.closed.Store(true) }
