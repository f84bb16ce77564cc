package recognize

import (
	"fmt"

	"github.com/cep/cep/lib/event"
	"github.com/cep/cep/lib/internal/lang/rule"
)

// kind is what a result says about its window. A result is a head, which holds
// the kind and a distance from the opener's Seq, and then a body.
//
// A window that ends soon sends only its match, or nothing. A window that is still
// open when a later one could first have a result announces itself, and then always
// sends its outcome. Both depend on the window's own rows alone, so they are the same
// on any instance. Only a window that foresight has ruled out may fall silent.
type kind uint8

const (
	kindOpen           kind = iota // body: the key
	kindRow                        // of ALL ROWS, before the outcome; distance: to the row; body: its output
	kindFailed                     // body: the key
	kindUnmatched                  // failed, under WITH UNMATCHED ROWS; body: the opener's output
	kindMatched                    // distance: to the last Seq that it skips; body: the key
	kindMatchedWithRow             // the same, with one row of output as its body
	kindTargetMissing              // matched, but AFTER MATCH SKIP has nowhere to go; body: the key
	kindTargetFirst                // matched, but AFTER MATCH SKIP would go nowhere new; body: the key

	kindBits = 3
)

// isOutcome reports whether this is the window's last result.
func (k kind) isOutcome() bool { return k >= kindFailed }

func head(k kind, distance uint64) event.Value {
	return event.Int(int64(distance<<kindBits | uint64(k)))
}

func splitHead(values []event.Value) (k kind, distance uint64) {
	bits := uint64(values[0].Int())
	return kind(bits & (1<<kindBits - 1)), bits >> kindBits
}

// keyOf checks the layout of a result, which has come over a link, and returns its partition's key.
func keyOf(plan *rule.Plan, values []event.Value, lent bool) ([]event.Value, error) {
	if len(values) > 0 && values[0].Kind() == event.KindInt {
		switch k, _ := splitHead(values); {
		case lent:
			if k == kindMatched && len(values) == 1+len(plan.Intake.Keys)+lentValues && lends(plan) {
				return values[1 : len(values)-lentValues], nil
			}
		case k == kindRow || k == kindMatchedWithRow:
			if len(values) == 1+plan.Outputs() {
				return plan.OutputKey(values[1:]), nil
			}
		case k == kindUnmatched:
			if len(values) == 1+plan.Width() {
				return plan.OutputKey(values[1:]), nil
			}
		default:
			if len(values) == 1+len(plan.Intake.Keys) {
				return values[1:], nil
			}
		}
	}
	return nil, fmt.Errorf("rule %s: a result does not fit the rule; run the same version of every tool", plan.Name)
}
