package recognize

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/pack"
)

const stateVersion = 1

// Save implements match.Selector. The state is msgpack: the version, then a map from key to walk.
func (s *selector) Save() []byte {
	if len(s.walks) == 0 {
		return nil
	}
	b := pack.AppendMap(pack.AppendInt(nil, stateVersion), len(s.walks))
	for _, key := range slices.Sorted(maps.Keys(s.walks)) {
		w := s.walks[key]
		b = pack.AppendArray(pack.AppendBytes(b, key), 5)
		b = pack.AppendInt(pack.AppendInt(pack.AppendUint(pack.AppendUint(b, w.skipped), w.covered), w.matches), w.stale)
		b = pack.AppendArray(b, len(w.queue))
		for _, q := range w.queue {
			decided := 0
			if q.decided {
				decided = 1
			}
			b = pack.AppendInt(pack.AppendUint(pack.AppendArray(b, 2+len(q.results)), q.opener), int64(decided))
			for _, result := range q.results {
				b = event.Append(pack.AppendArray(b, len(result)), result...)
			}
		}
	}
	return b
}

// Load implements match.Selector.
func (s *selector) Load(state []byte) error {
	if len(state) == 0 {
		return nil
	}
	c := &pack.Cursor{Rest: string(state)}
	if version := c.Int(); c.Err == nil && version != stateVersion {
		c.Fail(fmt.Errorf("it has version %d, not %d", version, stateVersion))
	}
	for n := c.Map(); n > 0 && c.Err == nil; n-- {
		key := c.Bytes()
		c.Array()
		w := &walk{skipped: uint64(c.Int()), covered: uint64(c.Int()), matches: c.Int(), stale: c.Int()}
		for n := c.Array(); n > 0 && c.Err == nil; n-- {
			w.queue = append(w.queue, s.loadQueued(c))
		}
		s.walks[key] = w
		s.bytes += walkBytes + int64(len(key))
	}
	if err := c.Finish(); err != nil {
		return fmt.Errorf("rule %s: its saved state cannot be read: %w", s.plan.Name, err)
	}
	return nil
}

func (s *selector) loadQueued(c *pack.Cursor) queued {
	results := c.Array() - 2
	q := queued{opener: uint64(c.Int()), decided: c.Int() != 0}
	for ; results > 0 && c.Err == nil; results-- {
		var list [1]event.Value
		_, err := event.Decode(list[:], c.Raw())
		result := slices.Collect(list[0].Items())
		if err == nil {
			_, err = keyOf(s.plan, result)
		}
		if err != nil {
			c.Fail(err)
		}
		q.results = append(q.results, result)
	}
	s.bytes += q.bytes()
	return q
}
