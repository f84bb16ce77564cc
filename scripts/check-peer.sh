#!/usr/bin/env bash
# Compiles the Flink job of `make bench-peers`, with warnings as errors. It
# finds Flink as that does: in FLINK_HOME, or in the cache, which micromamba fills.
set -euo pipefail
cd "$(dirname "$0")/bench"
version=$(sed -n 's/^const flinkVersion = "\(.*\)"$/\1/p' peers.go)
home=${FLINK_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/cep/flink-${version:?peers.go names none}}

find_jar() { [ ! -d "$home" ] || find "$home/" -name "flink-dist-$version.jar" -print -quit; }

if [ -z "${FLINK_HOME:-}$(find_jar)" ]; then
	if ! command -v micromamba >/dev/null; then
		echo "check-peer: skipped; it needs Flink $version in FLINK_HOME, or micromamba to install that" >&2
		exit 0
	fi
	micromamba create -q -y -p "$home" -c conda-forge "apache-flink-libraries=$version" --no-deps
fi
jar=$(find_jar)
[ -n "$jar" ] || { echo "check-peer: $home has no jars of Flink $version" >&2; exit 1; }
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
# Flink's manifests name jars that it does not ship, hence -path.
javac -Xlint:all,-path -Werror -proc:none -cp "${jar%/*}/*" -d "$classes" flink/Peer.java
