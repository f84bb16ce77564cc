#!/usr/bin/env bash
# Runs the JavaScript of docs/stream-format.md, with npm's stock msgpack library:
# its reader on every kind of stream, and its writer into cep-split.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
export PATH=${BIN:-$root/bin}:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "interop-test: line $LINENO failed: $BASH_COMMAND" >&2' ERR
cd "$work"

npm install --silent --no-audit --no-fund --ignore-scripts --prefix . @msgpack/msgpack@3.1.3
for program in read.mjs write.mjs; do
	sed -n "\\|^// $program|,/^\`\`\`/p" "$root/docs/stream-format.md" | sed '$d' >$program
done

cep-gen faces --duration 2m -o events
cep-split -q "$root/testdata/wanted.cep" events -o lane
cep-op lane -o results
cep-split -q "$root/testdata/wanted.cep" events -n 2 --trace trace | cep-merge --to cep -o matches
for pair in events:events lane:rows results:results trace:copies matches:events; do
	stream=${pair%:*}
	node read.mjs <"$stream" >frames
	head -n 1 frames | grep -q "^cep .*\"kind\":\"${stream/matches/events}\""
	grep -q "^${pair#*:} \[\[" frames
	tail -n 1 frames | grep -q '^end '
	echo "read $stream: $(wc -l <frames) frames"
done

node write.mjs | cep-split -e 'SEQUENCE (a, b) DEFINE b AS price > a.price WITHIN 1m MEASURES b.price - a.price AS rise' -n 2 |
	cep-merge --to csv | cut -d, -f2,4 >got
printf '_time,rise\n2026-01-05T09:00:02.000000001Z,1.25\n2026-01-05T09:00:02.000000001Z,1.75\n' | diff - got
echo "wrote events: cep-split took them"
