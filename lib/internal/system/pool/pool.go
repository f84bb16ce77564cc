// Package pool works on jobs on every core, and gives them back in the order
// in which they came. It never waits for more jobs, and has no goroutine while idle.
package pool

import (
	"context"
	"runtime"
)

// maxDepth keeps the memory of the jobs in a pool the same on any larger machine.
const maxDepth = 12

// Pool holds a bounded number of jobs. One goroutine adds them, and the same or one other takes them.
type Pool[Job any] struct {
	work  func(Job)
	turns chan chan Job
}

// New returns a pool that calls work on each job, for several jobs at once.
func New[Job any](work func(Job)) *Pool[Job] {
	return &Pool[Job]{work, make(chan chan Job, min(2*runtime.GOMAXPROCS(0)+2, maxDepth))}
}

// Add starts a job. It waits while the pool is full, and reports false if ctx ends first.
func (p *Pool[Job]) Add(ctx context.Context, job Job) bool {
	done := make(chan Job, 1)
	select {
	case p.turns <- done:
	case <-ctx.Done():
		return false
	}
	go func() {
		p.work(job)
		done <- job
	}()
	return true
}

// Close says that no job will be added.
func (p *Pool[Job]) Close() { close(p.turns) }

// Next waits for the oldest job to be done. It reports false once a closed pool is empty.
func (p *Pool[Job]) Next() (job Job, ok bool) {
	done, ok := <-p.turns
	if ok {
		job = <-done
	}
	return job, ok
}

// Full reports whether Add would wait.
func (p *Pool[Job]) Full() bool { return len(p.turns) == cap(p.turns) }

// Empty reports whether Next would wait for a job to be added, so that its caller should flush first.
func (p *Pool[Job]) Empty() bool { return len(p.turns) == 0 }
