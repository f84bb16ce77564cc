package recognize

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/engine/loan"
	saved "github.com/cep/cep/lib/internal/engine/state"
	"github.com/cep/cep/lib/internal/pack"
)

// A selector's state is three values: its layout, the lent rows that its results
// need, and a map from key to walk. Layout 1 has no lent rows, and no claims.
//
//	walk    [skipped, covered, matches, stale, [window, …]]
//	window  [opener, decided, result, …], where each result is [value, …] and then a claim or []
const (
	firstLayout = 1
	layout      = 2
	walkItems   = 5
	windowHead  = 2
)

// Save implements match.Selector.
func (s *selector) Save(b []byte) []byte {
	if len(s.walks) == 0 {
		return b
	}
	keys := slices.Sorted(maps.Keys(s.walks))
	var lent loan.Saver
	for _, key := range keys {
		for _, q := range s.walks[key].queue {
			for _, r := range q.results {
				lent.Add(r.claim)
			}
		}
	}
	b = pack.AppendMap(lent.AppendPieces(pack.AppendInt(b, layout)), len(keys))
	for _, key := range keys {
		w := s.walks[key]
		b = pack.AppendArray(pack.AppendBytes(b, key), walkItems)
		b = pack.AppendInt(pack.AppendInt(pack.AppendInt(pack.AppendInt(b, int64(w.skipped)), int64(w.covered)), w.matches), w.stale)
		b = pack.AppendArray(b, len(w.queue))
		for i := range w.queue {
			b = w.queue[i].append(b, &lent)
		}
	}
	return b
}

func (q *queued) append(b []byte, lent *loan.Saver) []byte {
	b = pack.AppendInt(pack.AppendInt(pack.AppendArray(b, windowHead+2*len(q.results)), int64(q.opener)), bit(q.decided, 1))
	for _, r := range q.results {
		if b = event.Append(pack.AppendArray(b, len(r.values)), r.values...); r.claim == nil {
			b = pack.AppendArray(b, 0)
		} else {
			b = lent.AppendClaim(b, r.claim)
		}
	}
	return b
}

var errWalk = errors.New("it is not laid out as a MATCH_RECOGNIZE saves it")

// Load implements match.Selector.
func (s *selector) Load(c *pack.Cursor, grown func()) {
	if c.Rest == "" {
		return
	}
	var lent *loan.Statement
	if found := c.Int(); found == layout {
		lent = s.loaded.Load(c)
		defer lent.Release()
	} else if found != firstLayout {
		c.Fail(errWalk)
	}
	for n := c.Map(); n > 0 && c.Err == nil; n-- {
		key := strings.Clone(c.Bytes())
		if c.Array() != walkItems || s.walks[key] != nil {
			c.Fail(errWalk)
		}
		w := &walk{skipped: uint64(c.Int()), covered: uint64(c.Int()), matches: c.Int(), stale: c.Int()}
		for n := c.Array(); n > 0 && c.Err == nil; n-- {
			w.queue = append(w.queue, s.loadQueued(c, lent, grown))
			grown()
		}
		s.walks[key] = w
		s.bytes += walkBytes + int64(len(key))
		grown()
	}
}

// loadQueued reads a window. lent is nil in the first layout.
func (s *selector) loadQueued(c *pack.Cursor, lent *loan.Statement, grown func()) queued {
	items := c.Array() - windowHead
	q := queued{opener: uint64(c.Int()), decided: c.Int() != 0}
	for s.bytes += queuedBytes; items > 0 && c.Err == nil; items-- {
		width := c.Array()
		if width > 1+max(s.plan.Outputs(), s.plan.Width())+lentValues {
			c.Fail(errWalk)
			break
		}
		r := result{values: make([]event.Value, width)}
		if saved.ReadValues(c, r.values); lent != nil {
			if ahead := *c; ahead.Array() == 0 {
				*c = ahead
			} else {
				r.claim = lent.ReadClaim(c)
			}
			items--
		}
		if _, err := keyOf(s.plan, r.values, r.claim != nil); err != nil {
			c.Fail(errWalk)
		}
		s.keep(&q, r)
		grown()
	}
	return q
}
