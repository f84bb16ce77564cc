#!/usr/bin/env bash
# Runs a splitter, three operators and a merger on five hosts, over ssh, TLS and
# netcat, and through failures. Each output must equal that of one process. The
# hosts are network namespaces that reach only each other. It needs root.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
bin=${BIN:-$root/bin}
export PATH=$bin:$PATH:/usr/sbin:/sbin

fail() {
	echo "cluster-test: $*" >&2
	exit 1
}

[ "$(id -u)" = 0 ] || fail "it makes network namespaces, so it needs root"
for program in ip nft nc ssh sshd openssl; do
	command -v $program >/dev/null || fail "no $program; install iproute2, nftables, netcat-openbsd, openssh-server and openssl"
done

declare -A address=([split]=10.77.0.1 [a]=10.77.0.2 [b]=10.77.0.3 [c]=10.77.0.4 [merge]=10.77.0.5)
operators=(a b c)
prefix=cep-$$
work=$(mktemp -d)
cd "$work"

# on HOST COMMAND... runs a command there, and launch leaves one running. Both
# give it the cluster's hosts file, in the mount namespace that ip makes for it.
# shellcheck disable=SC2016
enter=(sh -c 'mount --bind "$0" /etc/hosts && exec "$@"' "$work/hosts")
on() { ip netns exec "$prefix-$1" "${enter[@]}" timeout 120 "${@:2}"; }
launch() {
	ip netns exec "$prefix-$1" "${enter[@]}" "${@:2}" 2>>"$1.log" &
	disown
}

# signal SIGNAL HOST reaches all that runs on a host, which is only what this script started.
signal() { ip netns pids "$prefix-$2" 2>/dev/null | xargs -r kill -s "$1" 2>/dev/null || true; }
idle() { [ -z "$(ip netns pids "$prefix-$1")" ]; }
listening() { [ -n "$(on "$1" ss -Hltn "sport = $2")" ]; }
has_lines() { [ "$(wc -l <"$2")" -ge "$1" ]; }

await() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < deadline)) || fail "waited in vain for: $*"
		sleep 0.05
	done
}

clean_up() {
	local status=$?
	((status == 0)) || tail -n 20 ./*.log >&2
	for host in "${!address[@]}" switch; do
		signal KILL "$host"
		ip netns delete "$prefix-$host" 2>/dev/null || true
	done
	rm -rf "$work"
	exit $status
}
trap clean_up EXIT

make_network() {
	ip netns add "$prefix-switch"
	ip -n "$prefix-switch" link add lan up type bridge
	echo '127.0.0.1 localhost' >hosts
	for host in "${!address[@]}"; do
		ip netns add "$prefix-$host"
		ip -n "$prefix-switch" link add "to-$host" type veth peer name eth0 netns "$prefix-$host"
		ip -n "$prefix-switch" link set "to-$host" master lan up
		ip -n "$prefix-$host" address add "${address[$host]}/24" dev eth0
		ip -n "$prefix-$host" link set eth0 up
		ip -n "$prefix-$host" link set lo up
		echo "${address[$host]} $host" >>hosts
	done
	for host in "${operators[@]}"; do
		echo "${address[$host]} operators" >>hosts
	done
}

counter() { on "$1" cat "/sys/class/net/eth0/statistics/$2_bytes"; }

# lane_bytes TRANSPORT reads the interfaces that carry lanes and no results: the
# splitter's on one-way lanes, and otherwise the operators'.
lane_bytes() {
	if [ "$1" = netcat ]; then
		counter split tx
	else
		echo $(($(counter a rx) + $(counter b rx) + $(counter c rx)))
	fi
}

# measure TRANSPORT runs the pipeline over it under two schedulers, and compares bytes_sent with the wire.
measure() {
	local -A wire
	for scheduler in round-robin model; do
		local before sent
		before=$(lane_bytes "$1")
		rm -f out
		"over_$1" -q "$root/testdata/wanted.cep" --scheduler $scheduler --latency 1s --model params.json --stats stats.json
		cmp out faces.want
		wire[$scheduler]=$(($(lane_bytes "$1") - before))
		sent=$(grep -o '"bytes_sent":[0-9]*' stats.json | cut -d: -f2)
		printf '%-7s %-12s same output, bytes_sent %8d, on the wire %8d\n' "$1" $scheduler "$sent" "${wire[$scheduler]}"
		((100 * sent >= 85 * wire[$scheduler] && 100 * sent <= 115 * wire[$scheduler])) || fail "they differ by over 15%"
	done
	((4 * wire[model] < 3 * wire[round-robin])) || fail "model saves under a quarter of round-robin's bytes"
}

faces() { on split cep-gen faces --duration 5m --speed 100; }

start_sshd() {
	ssh-keygen -q -t ed25519 -N '' -f host_key
	ssh-keygen -q -t ed25519 -N '' -f user_key
	echo "* $(<host_key.pub)" >known_hosts
	# Without PAM, sshd refuses an account whose password is locked, even for a key.
	local pam=no
	! grep -q '^root:!' /etc/shadow || pam=yes
	printf '%s\n' "HostKey $work/host_key" "AuthorizedKeysFile $work/user_key.pub" 'StrictModes no' "UsePAM $pam" \
		'PasswordAuthentication no' 'KbdInteractiveAuthentication no' 'PidFile none' 'LogLevel ERROR' >sshd_config
	printf '%s\n' "IdentityFile $work/user_key" "UserKnownHostsFile $work/known_hosts" 'BatchMode yes' >ssh_config
	mkdir -p /run/sshd
	for host in "${operators[@]}" merge; do
		launch "$host" "$(command -v sshd)" -D -e -f "$work/sshd_config"
		await listening "$host" 22
	done
	printf '%s\n' "${operators[@]}" >operators.txt
}

over_ssh() {
	faces | on split env SSH='ssh -F ssh_config' CEP_OP="$bin/cep-op --emulate faces" "$root/scripts/on-hosts.sh" operators.txt "$@" |
		on split ssh -F ssh_config merge "$bin/cep-merge" -o "$work/out"
}

# tls NAME sets $tls to the flags of the host that is certified under that name.
tls() { tls=(--tls-ca ca/ca.crt --tls-cert "ca/$1.crt" --tls-key "ca/$1.key"); }

start_operator() {
	tls operators
	launch "$1" cep-op --listen 0.0.0.0:7000 "${tls[@]}" "${@:2}"
}

# One name stands for all three operators.
over_tls() {
	tls merge
	on merge cep-merge --listen 0.0.0.0:7001 -o out "${tls[@]}" &
	local merger=$!
	tls split
	"${events:-faces}" | on split cep-split --op tcp://operators:7000 -o tcp://merge:7001 "${tls[@]}" "$@"
	wait $merger
}

over_netcat() {
	on merge cep-merge --listen 0.0.0.0:7001 --insecure -o out &
	local merger=$!
	await listening merge 7001
	for host in "${operators[@]}"; do
		launch "$host" sh -c 'nc -l 7000 | cep-op --emulate faces | nc -N merge 7001'
		await listening "$host" 7000
	done
	faces | on split bash -c 'cep-split "$@" --lane >(nc -N a 7000) --lane >(nc -N b 7000) --lane >(nc -N c 7000)' - "$@"
	wait $merger
}

reset_hosts() {
	for host in "${!address[@]}"; do
		signal KILL "$host"
		await idle "$host"
	done
}

# ticks_in_parts writes the stream's next part each time that this script says go.
ticks_in_parts() {
	for part in part-*; do
		await test -e "go-$part"
		cat "$part"
	done
}

# survive DESCRIPTION BREAK MEND breaks operator b in mid-stream, with windows open on it, and mends it.
survive() {
	rm -f go-* && : >out && : >split.log
	events=ticks_in_parts over_tls -q "$root/testdata/script/ticks.cep" --scheduler round-robin --timeout 2s 2>split.log &
	local run=$! before after
	touch go-part-aa
	await has_lines 50 out
	$2
	local broken=$EPOCHREALTIME
	touch go-part-ab
	await grep -q "${address[b]}.*its windows go on elsewhere" split.log
	local noticed=$(((${EPOCHREALTIME//[.,]/} - ${broken//[.,]/}) / 1000))
	await has_lines $(($(wc -l <ticks.want) / 2)) out
	$3
	await grep -q "${address[b]}.*it is back" split.log
	before=$(counter b rx)
	touch go-part-ac
	wait $run
	cmp out ticks.want
	after=$(counter b rx)
	((after - before > 50000)) || fail "$1: the operator got no work when it was back"
	printf '%-20s same output, noticed after %d ms with --timeout 2s\n' "$1" $noticed
}

cut_link() { on b nft 'add table inet cut; add chain inet cut in { type filter hook input priority 0; policy drop; }; add chain inet cut out { type filter hook output priority 0; policy drop; }'; }

# The disk is a small tmpfs, which is then enlarged.
full_disk() {
	mkdir disk
	# shellcheck disable=SC2016
	on merge bash -o pipefail -c '
		run() { cep-gen read ticks --resume disk/ck | cep-split -q "$0" -n 2 | cep-merge --checkpoint disk/ck --checkpoint-every 1ms -o disk/out; }
		mount -t tmpfs -o size=128k none disk && ! run 2>full.log && grep -q "^cep-merge: .*no space left" full.log &&
			mount -o remount,size=16m disk && run && cmp disk/out ticks.want' "$root/testdata/script/ticks.cep" || fail "a full disk"
	printf '%-20s an error, and the same output after --resume\n' 'full disk'
}

make_network
faces | cep-split -q "$root/testdata/wanted.cep" -n 3 --emulate faces --scheduler round-robin --trace trace.bin >/dev/null
cep-model fit trace.bin -o params.json >/dev/null
faces | cep-op -q "$root/testdata/wanted.cep" | cep-merge >faces.want
cep-gen ticks --events 60000 -o ticks
cep-op -q "$root/testdata/script/ticks.cep" ticks | cep-merge >ticks.want
has_lines 100 faces.want
has_lines 500 ticks.want
split -n 3 ticks part-
"$root/scripts/make-ca.sh" ca split operators merge >/dev/null

start_sshd
measure ssh
reset_hosts

for host in "${operators[@]}"; do start_operator "$host" --emulate faces; done
measure tls
reset_hosts

measure netcat
reset_hosts

for host in "${operators[@]}"; do start_operator "$host"; done
survive 'kill -9' 'signal KILL b' 'start_operator b'
survive SIGSTOP 'signal STOP b' 'signal CONT b'
survive 'cut link' cut_link 'on b nft delete table inet cut'
full_disk
echo "cluster-test: all passed in $SECONDS s"
