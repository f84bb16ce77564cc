#!/usr/bin/env bash
# Records scripts/cep.pgo, the profile that tells the compiler what to inline.
# An old one does no harm, but helps less once the inner loops have changed.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
CGO_ENABLED=0 "${GO:-go}" build -buildvcs=false -trimpath -o "$work/" ./cmd/...
export PATH=$work:$PATH

rules=(
	'PARTITION BY symbol SEQUENCE (big, small, again) WITHIN 20s MEASURES big.price AS before, again.price AS after
	 DEFINE big AS volume > 980, small AS volume < 40 AND price < big.price, again AS volume > 940 AND price < small.price - 5'
	'MATCH_RECOGNIZE (PARTITION BY symbol ORDER BY ts MEASURES low.price AS low, LAST(up.price) AS peak, LAST(down.ts) AS until
	 PATTERN (low up+ down+) WITHIN 20s DEFINE up AS price > PREV(price), down AS price < PREV(price))'
)
for format in csv jsonl; do
	cep-gen ticks --events 4000000 --to $format --quiet -o "$work/ticks.$format"
done
export CEP_PROFILE=$work
for format in csv csv csv jsonl; do
	for rule in "${rules[@]}"; do
		for matcher in 'cep-split -n 2' cep-op; do
			cep-gen read "$work/ticks.$format" --time-format ms --quiet | $matcher -e "$rule" --quiet | cep-merge --to $format --quiet >/dev/null
		done
	done
done
"${GO:-go}" tool pprof -proto "$work"/*.prof >scripts/cep.pgo
