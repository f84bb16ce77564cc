#!/usr/bin/env bash
# Prints the page on standard input, with the output of each command in its
# console blocks replaced by what that prints now, in the current folder.
set -euo pipefail
stderr=$(mktemp)
trap 'rm -f "$stderr"' EXIT
inside=
while IFS= read -r line; do
	case $inside$line in
	'```console') inside=console && echo "$line" ;;
	'console```') inside= && echo "$line" ;;
	'console$ '*)
		echo "$line"
		status=0
		bash -o pipefail -c "${line#\$ }" </dev/null 2>"$stderr" || status=$?
		cat "$stderr"
		[ $status = 0 ] || echo "(exit status $status)"
		;;
	console*) ;;
	*) printf '%s\n' "$line" ;;
	esac
done
