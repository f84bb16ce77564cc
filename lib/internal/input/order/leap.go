package order

import (
	"time"

	"github.com/cep/cep/lib/event"
)

// One wrong clock must not make every later event late. So an event that
// leaps ahead is accepted only if the events after it do not fall back.
const (
	leap      = time.Minute // beyond the allowed disorder
	witnesses = 8           // the events after a leap that have a say

	farBehind = 24 * time.Hour       // a witness so far behind the leap counts twice
	hugeLeap  = 365 * 24 * time.Hour // not believed without a witness while more may come
	clockSkew = time.Hour            // how far a sound clock may be ahead of ours
)

func (q *Queue) leaps(t int64) bool { return q.high == Never || q.below(t) > q.high }

// below returns the earliest time that is near enough to t to bear it out.
func (q *Queue) below(t int64) int64 { return earlier(earlier(t, q.disorder), int64(leap)) }

// lead lets the events after a leap to t vote. It returns how far t lies ahead
// of those that fall back, or 0 if the leap stands, and whether more events
// could no longer change that. Those that are late either way have no vote.
func (q *Queue) lead(t int64, after ...[]event.Event) (by time.Duration, known bool) {
	heard, against := 0, 0
	for _, events := range after {
		for _, e := range events[:min(len(events), witnesses-heard)] {
			heard++
			switch {
			case e.Time >= q.below(t):
				against--
			case e.Time >= q.watermark():
				by = span(e.Time, t)
				if against++; by > farBehind {
					against++
				}
			}
		}
	}
	if against < 2 {
		by = 0
	}
	return by, heard == witnesses
}

// Unsettled reports whether events wait for those after them to bear out a leap.
func (q *Queue) Unsettled() bool { return len(q.waiting) > 0 }

// Settle judges the waiting events by what is at hand, for the input has
// paused. Only a last event that is hard to believe at the real time now waits on.
func (q *Queue) Settle(now int64) error {
	for len(q.waiting) > 0 {
		if len(q.waiting) == 1 && q.incredible(q.waiting[0].Time, now) {
			return nil
		}
		_, err := q.judge(q.waiting[:1], q.waiting[1:], true)
		if q.waiting = q.waiting[1:]; err != nil {
			q.waiting = nil
			return err
		}
	}
	return nil
}

func (q *Queue) incredible(t, now int64) bool {
	future := now + int64(clockSkew)
	return q.leaps(t) && (t > future && q.high <= future || q.high != Never && span(q.high, t) > hugeLeap)
}
