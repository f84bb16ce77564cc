#!/usr/bin/env bash
# Checks the source of the peers of `make bench-peers`: it compiles the Flink job
# with warnings as errors, and lints and type-checks the Polars jobs. What that
# takes is kept in the user's cache, which micromamba fills.
set -euo pipefail
cd "$(dirname "$0")/bench"
cache=${XDG_CACHE_HOME:-$HOME/.cache}/cep
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

version() { sed -n "s/^const $1Version = \"\(.*\)\"$/\1/p" peers.go | grep .; }

# Installs packages in a folder, unless it is there. Without micromamba the checks end here.
install() {
	[ ! -d "$1" ] || return 0
	if ! command -v micromamba >/dev/null; then
		echo "check-peer: the rest is skipped; it needs micromamba, to install $2" >&2
		exit 0
	fi
	micromamba create -q -y -c conda-forge -p "$@"
}

flink=$(version flink)
home=${FLINK_HOME:-$cache/flink-$flink}
install "$home" "apache-flink-libraries=$flink" --no-deps
jar=$(find "$home/" -name "flink-dist-$flink.jar" -print -quit)
[ -n "$jar" ] || { echo "check-peer: $home has no jars of Flink $flink" >&2; exit 1; }
# Flink's manifests name jars that it does not ship, hence -path.
javac -Xlint:all,-path -Werror -proc:none -cp "${jar%/*}/*" -d "$scratch" flink/Peer.java

polars=$(version polars)
home=$cache/polars-$polars-lint
install "$home" "polars=$polars" ruff mypy
"$home/bin/ruff" check --no-cache polars
"$home/bin/mypy" --strict --cache-dir "$scratch" polars
