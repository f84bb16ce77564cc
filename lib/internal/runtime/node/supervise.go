package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/stream/frame"
)

// losses is what the splitter remembers of its operators' failures.
type losses struct {
	sessions []*session // by instance: the latest

	strikes   int         // losses with unfinished windows, since the results last caught up
	recovered event.Point // they have caught up when they reach this point
	allDown   *time.Timer
}

// The wait before a lost link is tried again doubles, between these.
const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = 2 * time.Second
)

// supervise keeps one instance connected until the run ends.
func (s *Split) supervise(ctx context.Context, instance int) {
	s.mutex.Lock()
	session := s.sessions[instance]
	s.mutex.Unlock()
	for retry := firstRetry; ; {
		began := time.Now()
		if err := s.serve(instance, session); err == nil || !s.lose(instance, err) {
			return
		}
		if time.Since(began) > lastRetry {
			retry = firstRetry
		}
		for session = nil; session == nil; retry = min(2*retry, lastRetry) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(retry):
			}
			session, _ = s.connect(ctx, instance) // the loss is reported, and so is giving up
		}
		if !s.regain(instance, session) {
			session.conn.Close()
			return
		}
	}
}

// lose fails over, and reports whether the run still wants the instance.
func (s *Split) lose(instance int, cause error) bool {
	if errors.Is(cause, frame.ErrCutOff) {
		cause = errors.New("it closed the link")
	} else if inner := errors.Unwrap(cause); inner != nil {
		cause = inner // the place in the stream is no help here
	}
	cause = s.blame(instance, cause)

	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.ending || s.err != nil {
		return false
	}
	if !s.router.Through().Before(s.recovered) {
		s.strikes = 0
	}
	if s.router.Lost(instance, s.clock()) {
		if s.strikes++; s.strikes == 1 {
			s.recovered = s.router.Reached()
		}
	}
	if s.strikes > 2*len(s.sessions)+1 {
		s.failLocked(fmt.Errorf("%w; %d instances in a row have failed on the same windows, so the run stops", cause, s.strikes))
		return false
	}
	s.options.Warn("%v; its windows go on elsewhere, and it will be tried again", cause)
	if s.router.AllDown() {
		s.allDown = time.AfterFunc(s.options.Wait, func() {
			s.fail(fmt.Errorf("%w; no operator has come back within --wait %v", cause, s.options.Wait))
		})
	}
	s.flush()
	s.changed.Broadcast()
	return true
}

// regain gives an instance work again, unless the run is over.
func (s *Split) regain(instance int, session *session) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.ending || s.err != nil {
		return false
	}
	if s.allDown != nil {
		s.allDown.Stop()
	}
	s.sessions[instance] = session
	s.router.Back(instance, s.clock())
	s.options.Warn("%v", s.blame(instance, errors.New("it is back")))
	s.flush()
	s.changed.Broadcast()
	return true
}
