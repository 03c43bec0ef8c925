#!/usr/bin/env bash
# Redis's own CPU time per request at a fixed rate, with a million keys: with a census every 10 s,
# and with none, in turn.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

tests/prepare/redis.sh
make_in build tests/bench/paced_client >/dev/null
KEYS=1000000 RATE=10000 INTERVAL=10

redis() {
	build/unpacked/usr/bin/redis-cli -s "$scratch/redis" "$@" >/dev/null
}

exec {log}< <(exec build/redis/redis-server --port 0 --unixsocket "$scratch/redis" --dir "$scratch" \
	--save '' --enable-debug-command yes)
server=$!
trap 'redis shutdown nosave || true; rm -rf "$scratch"' EXIT
grep -qi 'ready to accept' <&"$log"
redis debug populate $KEYS

cpu_ns() {
	awk '{ sum += $1 } END { printf "%.0f\n", sum }' /proc/"$server"/task/*/schedstat
}

# One interval, which begins with the command if there is one.
ns_per_request() {
	local before client
	before=$(cpu_ns)
	build/tests/bench/paced_client "$scratch/redis" $KEYS $RATE $INTERVAL &
	client=$!
	[ $# = 0 ] || time_ms "$@" >/dev/null
	wait $client
	calculate "($(cpu_ns) - $before) / ($RATE * $INTERVAL)"
}

for ((round = 0; round < ROUNDS; round++)); do
	ns_per_request >>"$scratch/alone"
	ns_per_request build/heapcensus census "$server" >>"$scratch/watched"
done
alone=$(median <"$scratch/alone")
watched=$(median <"$scratch/watched")
show "Redis alone, per request ($(sort -g "$scratch/alone" | sed -n '1p;$p' | paste -sd-))" "$alone" ns
show "with a census ($(sort -g "$scratch/watched" | sed -n '1p;$p' | paste -sd-))" "$watched" ns
judge "the difference" "$(calculate "100 * ($watched / $alone - 1)")" % "x <= 3" "within 3%"
finish
