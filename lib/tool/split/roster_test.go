package split

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/cep/cep/lib/internal/runtime/node"
	"github.com/cep/cep/lib/internal/system/link"
)

func TestPoolsAreLookedUpAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers := [][]string{{"a"}, {"a"}, nil, {"a", "b"}, nil, {"b"}} // nil is a failure
		r := &roster{each: 2, given: []string{"tcp://pool:1"}, find: func(context.Context, string) (peers []link.Peer, err error) {
			for _, name := range answers[0] {
				peers = append(peers, link.Peer{Pinned: name, Address: name})
			}
			if answers = answers[1:]; peers == nil {
				err = errors.New("no such host")
			}
			return peers, err
		}}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var got []string
		r.lookUp(ctx)
		r.follow(ctx, func(operators []node.Operator) {
			keys := ""
			for _, op := range operators {
				keys += op.Key
			}
			if got = append(got, keys); len(answers) == 0 {
				cancel()
			}
		})
		if want := []string{"abab", "bb"}; !slices.Equal(got, want) {
			t.Errorf("got the lists %q, want %q", got, want)
		}
	})
}
