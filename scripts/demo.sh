#!/usr/bin/env bash
# Runs the paper's two scenarios through four operator processes. The operators
# wait out the paper's costs, and the time is sped up so that a run takes seconds.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

figure() { LC_ALL=C awk -F '[:,{]' -v key="\"$1\"" -v scale="${2:-1}" '{ for (i = 1; $i != key; i++); printf "%.2f", scale * $(i + 1) }' "$work/stats"; }

# scenario TITLE WORKLOAD RULE DURATION SPEED BOUND
scenario() {
	local source=(cep-gen "$2" --duration "$4" --speed "$5")
	local splitter=(cep-split -q "testdata/$3.cep" -n 4 --emulate "$2" --latency "$6")
	printf '\n%s\n\n  %s | %s | cep-merge\n\n' "$1" "${source[*]}" "${splitter[*]}"
	"${source[@]}" --quiet | "${splitter[@]}" --quiet --stats "$work/stats" | cep-merge --quiet >"$work/matches"
	head -n 4 "$work/matches" | sed 's/^/  /'
	printf '  ... %d matches in all\n\n' "$(wc -l <"$work/matches")"
	echo "  copies per event: $(figure copies_per_event)"
	echo "  latency, with emulated cost: median $(figure latency_p50_ms) ms, p99 $(figure latency_p99_ms) ms," \
		"$(figure over_bound 100)% of copies over the bound of $6"
}

scenario 'Traffic: which vehicles overtake between two checkpoints?' traffic overtake 20m 100 100ms
scenario 'Faces: who is seen within ten seconds of a request?' faces wanted 4m 30 50ms
