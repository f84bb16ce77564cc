package expr

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestPiecesAgreeWithLike(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	draw := func(from ...string) (text string) {
		for range r.IntN(6) {
			text += from[r.IntN(len(from))]
		}
		return text
	}
	for range 20_000 {
		text, pattern := draw("a", "b", "é", "%", "\xc3"), draw("a", "b", "é", "%", "%")
		if want := like(text, pattern, false); hasPieces(text, strings.Split(pattern, "%")) != want {
			t.Fatalf("%q LIKE %q is not %v", text, pattern, want)
		}
	}
}
