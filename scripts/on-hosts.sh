#!/bin/sh
# Runs cep-split with one operator, by ssh, for each line of a hosts file:
#
#   cep-gen read trades.csv | on-hosts.sh hosts.txt -q dip.cep | cep-merge
#
# A line is [USER@]HOST, and # starts a comment. Other arguments go to cep-split.
# $SSH replaces ssh, and $CEP_OP the command that runs on each host.
set -eu
[ $# -ge 1 ] || { echo "usage: on-hosts.sh HOSTS [cep-split flags]" >&2; exit 2; }
file=$1
shift
hosts=$(sed 's/#.*//' "$file")
# A restart after a failure must not stop to ask for a password.
ssh=${SSH:-ssh -o BatchMode=yes -o ConnectTimeout=10}
remote=$(printf %s "${CEP_OP:-cep-op}" | sed "s/'/'\\\\''/g")

set -f
found=
for host in $hosts; do
	case $host in
	-* | *[!A-Za-z0-9@._:-]*) echo "on-hosts.sh: $file: '$host' is not a host" >&2; exit 2 ;;
	esac
	set -- "$@" --op "$ssh $host '$remote'"
	found=yes
done
[ -n "$found" ] || { echo "on-hosts.sh: $file names no host" >&2; exit 2; }
exec cep-split "$@"
