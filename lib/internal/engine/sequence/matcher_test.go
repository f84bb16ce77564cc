package sequence

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cep/cep/lib/event"
	finder "github.com/cep/cep/lib/internal/engine/window"
	"github.com/cep/cep/lib/internal/lang/expr"
)

// Package splitter holds this matcher against the naive one. Here are the
// things that output does not show: what is shared, and what is left behind.

type harness struct {
	*Matcher
	finder *finder.Finder
	seq    uint64
	found  []string
}

var shape = &event.Shape{Names: []string{"kind", "key"}}

func newHarness(t testing.TB, text string) *harness {
	t.Helper()
	rules, h := compile(t, text), new(harness)
	h.finder, _ = finder.NewFinder(rules, finder.Options{})
	h.Matcher = NewMatcher(rules.Plans[0], new(expr.Env), func(at event.Point, opener uint64, values []event.Value) {
		h.found = append(h.found, fmt.Sprint(at, opener, values))
	}, nil)
	return h
}

func (h *harness) give(kind, key int) {
	h.seq++
	uses, _ := h.finder.Offer(&event.Event{Seq: h.seq, Time: int64(h.seq) * 1e9, Shape: shape, Values: []event.Value{event.Int(int64(kind)), event.Int(int64(key))}})
	h.Advance(int64(h.seq) * 1e9)
	for _, u := range uses {
		h.Offer(u.Partition, &u.Row, u.Opens)
	}
}

func TestEachMakesNoCopyAheadOfNeed(t *testing.T) {
	const n = 2000
	h := newHarness(t, `SEQUENCE (a, EACH b, b_out, a_out) DEFINE a AS kind = 0, b AS kind = 0,
		b_out AS kind = 1 AND key = b.key, a_out AS kind = 1 AND key = a.key WITHIN 1d MEASURES b.key AS fast`)
	for key := range n {
		h.give(0, key)
	}
	for key := 1; key < n; key++ {
		h.give(1, key)
	}
	if h.Memory() > n*2000 {
		t.Errorf("%d windows hold %d bytes, as if every pair had a run", n, h.Memory())
	}
	if h.give(1, 0); len(h.found) != n-1 {
		t.Errorf("%d overtakes, want %d", len(h.found), n-1)
	}
}

// A condition that also reads the other steps, to no effect, turns sharing off.
func TestSharingChangesNoResultAndLeavesNothing(t *testing.T) {
	for _, pattern := range []string{
		"a, EACH b, c, d", "a, EACH b, d", "a, EACH b, c", "a{2}, EACH b, c, d, e", "a, EACH b, c, d, NOT e",
		"a, EACH b, c, d+", "a, EACH b, d, EACH e, f, g", "ALL (a, e), EACH b, c, d", "a, EACH b, c, d, ADJACENT e",
	} {
		text := func(unshared string) string {
			conditions := map[rune]string{
				'a': "kind = 0", 'b': "kind < 2" + unshared, 'c': "kind > 0 AND key = b.key", 'd': "kind > 0 AND key >= a.key",
				'e': "kind = 2" + unshared, 'f': "key != e.key", 'g': "key = d.key",
			}
			until := "key = a.key + 1"
			if strings.HasPrefix(pattern, "ALL") { // then UNTIL can name no step, and e may be the opener
				until, conditions['e'] = "key = 0", "TRUE"
			}
			var defines []string
			for _, name := range pattern {
				if condition, isStep := conditions[name]; isStep {
					defines = append(defines, string(name)+" AS "+condition)
				}
			}
			return "SEQUENCE (" + pattern + ") DEFINE " + strings.Join(defines, ", ") + " UNTIL kind = 2 AND " + until + " WITHIN 14s"
		}
		shared, plain := newHarness(t, text("")), newHarness(t, text(" AND COUNT(*) > 0"))
		random := rand.New(rand.NewPCG(1, 2))
		for range 1500 {
			kind, key := random.IntN(3), random.IntN(3)
			shared.give(kind, key)
			plain.give(kind, key)
		}
		shared.End(true)
		plain.End(true)
		if len(shared.shared) == 0 || len(plain.shared) > 0 || len(plain.found) == 0 || !slices.Equal(shared.found, plain.found) {
			t.Errorf("%s: sharing %v gives %d matches, and sharing %v gives %d", pattern, shared.shared, len(shared.found), plain.shared, len(plain.found))
		}
		if !shared.Idle() || shared.Memory() != 0 || plain.Memory() != 0 {
			t.Errorf("%s: %d and %d bytes are left", pattern, shared.Memory(), plain.Memory())
		}
	}
}

func TestDeadlinePastTheEndOfTimeNeverComes(t *testing.T) {
	h := newHarness(t, "SEQUENCE (a, NOT b) DEFINE b AS kind = 1 WITHIN 9223372036s")
	h.give(0, 0)
	h.Advance(math.MaxInt64 - 1)
	if undecided := h.End(false); undecided != 1 || h.found != nil {
		t.Errorf("%d runs are undecided, and the matches are %v", undecided, h.found)
	}
}
