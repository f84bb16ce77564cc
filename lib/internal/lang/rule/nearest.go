package rule

import (
	"strings"

	"github.com/xrash/smetrics"
)

// Nearest returns the candidate that takes the fewest edits to become name,
// letter case aside, and whether it is near enough to be a slip of the hand.
func Nearest(name string, candidates []string) (nearest string, near bool) {
	const longest = 200 // the cost is the product of the lengths
	least := -1
	for _, candidate := range candidates {
		a, b := strings.ToLower(name[:min(len(name), longest)]), strings.ToLower(candidate[:min(len(candidate), longest)])
		if edits := smetrics.WagnerFischer(a, b, 1, 1, 1); least < 0 || edits < least {
			nearest, least = candidate, edits
		}
	}
	return nearest, least >= 0 && least <= max(len(name)/3, min(len(name)-2, 2))
}

func suggest(name string, candidates []string) string {
	if nearest, near := Nearest(name, candidates); near {
		return " (did you mean " + nearest + "?)"
	}
	return ""
}
