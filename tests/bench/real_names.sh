#!/usr/bin/env bash
# How much of five real programs' heaps gets a name, and their largest keys against their own
# figures. The first run downloads 300 MB and builds three of them.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash
# shellcheck source=tests/bench/real_programs.bash
. tests/bench/real_programs.bash

need_packages jq:jq socat:socat
tests/prepare/redis.sh
prepare_ceph
prepare_ripgrep
prepare_memcached
prepare_nginx

server_pid=0
stop_server() {
	[ "$server_pid" -gt 0 ] || return 0
	kill "$server_pid" || true
	wait "$server_pid" || true
	server_pid=0
}
trap 'stop_server; rm -rf "$scratch"' EXIT

await() {
	local tries
	for ((tries = 0; tries < 600; tries++)); do
		! "$@" >/dev/null 2>&1 || return 0
		sleep 0.1
	done
	die "gave up waiting for: $*"
}

# take_census LABEL LEAST-TYPED OPTION...
take_census() {
	local label=$1 least=$2 typed named
	shift 2
	build/heapcensus census "$server_pid" --format json --max-pause 5 "$@" >"$scratch/census" 2>"$scratch/notes" ||
		die "$(cat "$scratch/notes")"
	typed=$(jq '100 * .sample.typed / .sample.allocated' "$scratch/census")
	named=$(jq '100 * (.sample.typed + .sample.owned) / .sample.allocated' "$scratch/census")
	if [ "$least" = any ]; then
		show "$label: bytes with a type" "$typed" %
	else
		judge "$label: bytes with a type" "$typed" % "x >= $least" "at least $least"
	fi
	judge "$label: bytes with a type or an owner" "$named" % 'x >= 95' 'at least 95'
}

# compare KEY COLUMN EXPECTED SLACK WHAT: the census may have up to SLACK more.
compare() {
	local found
	found=$(jq --arg key "$1" "[.rows[] | select(.key == \$key) | .$2] | add // 0" "$scratch/census")
	judge "  $2 of ${1:0:46}" "$found" '' "x >= $3 && x <= $3 + $4" "$3 $5"
}

redis() {
	build/unpacked/usr/bin/redis-cli -s "$scratch/redis" "$@"
}

measure_redis() {
	build/redis/redis-server --port 0 --unixsocket "$scratch/redis" --save '' >/dev/null &
	server_pid=$!
	await redis ping
	build/unpacked/usr/bin/redis-benchmark -s "$scratch/redis" -q -r 1000000 -n 200000 -P 50 -d 60 \
		-t set,incr,lpush,sadd,hset,zadd >/dev/null
	local keys members fields ranks
	keys=$(redis dbsize) members=$(redis scard myset) fields=$(redis hlen myhash) ranks=$(redis zcard myzset)
	take_census 'Redis without hints' any --hints none
	take_census Redis 99
	compare dictEntry count $((keys + members + fields + ranks)) 2000 'keys and members'
	compare zskiplistNode count "$ranks" 1 'by ZCARD'
	compare redisObject count "$(redis --scan --pattern 'key:*' | wc -l)" 11000 'strings, and shared ones'
	stop_server
}

# memcached_says LINE...: its answers to those commands.
memcached_says() {
	{ printf '%s\r\n' "$@" && printf 'quit\r\n'; } | socat -t 60 - "UNIX-CONNECT:$scratch/memcached"
}

# Items of many sizes, some of them replaced and some deleted, so that the slabs have free ones.
measure_memcached() {
	local items
	build/real/memcached/source/memcached -s "$scratch/memcached" -u "$(id -un)" -m 256 &
	server_pid=$!
	await memcached_says version
	awk 'BEGIN {
		for (i = 0; i < 120000; i++) {
			size = 10 + i * 7 % 900
			printf "set key%d 0 0 %d noreply\r\n%0*d\r\n", i % 90000, size, size, 0
			if (i % 9 == 0) printf "delete key%d noreply\r\n", i / 2
		}
		printf "quit\r\n"
	}' | socat -t 60 - "UNIX-CONNECT:$scratch/memcached"
	items=$(memcached_says stats | tr -d '\r' | awk '$2 == "curr_items" { print $3 }')
	take_census memcached any
	compare item count "$items" 0 'by curr_items'
	stop_server
}

# Of every three clients one has sent half a request, one has had its answer, and one has left.
measure_nginx() {
	local port=$((20000 + $$ % 10000)) requests=200 client clients=() i
	cat >"$scratch/nginx.conf" <<-END
		daemon off; master_process off; pid $scratch/pid; error_log $scratch/log;
		events { worker_connections 1024; }
		http { access_log off; server { listen 127.0.0.1:$port; location / { stub_status; } } }
	END
	build/real/nginx/source/objs/nginx -p "$scratch" -e "$scratch/log" -c "$scratch/nginx.conf" &
	server_pid=$!
	await socat /dev/null "TCP:127.0.0.1:$port"
	for ((i = 0; i < 3 * requests; i++)); do
		exec {client}<>"/dev/tcp/127.0.0.1/$port"
		printf 'GET /%d HTTP/1.1\r\nHost: here\r\n' "$i" >&"$client"
		((i % 3 == 0)) || { printf '\r\n' >&"$client" && read -r -u "$client"; }
		if ((i % 3 == 2)); then exec {client}>&-; else clients+=("$client"); fi
	done
	take_census nginx any
	compare ngx_http_request_t count "$requests" 0 'open requests'
	stop_server
	for client in "${clients[@]}"; do exec {client}>&-; done
}

measure_ceph() {
	local top=$PWD/build/real/ceph libraries options address=v2:127.0.0.1:$((20000 + $$ % 10000))
	local fsid=11111111-2222-3333-4444-555555555555
	libraries=$top/usr/lib/x86_64-linux-gnu
	local ceph=(env "LD_LIBRARY_PATH=$libraries:$libraries/ceph:$top/lib/x86_64-linux-gnu")
	local monitor=("${ceph[@]}" "$top/usr/bin/ceph-mon" --conf /dev/null --id a --fsid "$fsid"
		--mon-host "$address" --mon-data "$scratch/mon" --run-dir "$scratch"
		--log-file "$scratch/log" --mon-cluster-log-file "$scratch/cluster.log"
		--auth-cluster-required none --auth-service-required none --auth-client-required none
		--erasure-code-dir "$libraries/ceph/erasure-code" --plugin-dir "$libraries/ceph")
	"${ceph[@]}" "$top/usr/bin/monmaptool" --create --fsid "$fsid" --addv a "[$address]" \
		"$scratch/monmap" >/dev/null
	"${monitor[@]}" --mkfs --monmap "$scratch/monmap"
	"${monitor[@]}" -f >/dev/null 2>&1 &
	server_pid=$!
	await grep -q mgrmap "$scratch/log"
	take_census ceph-mon any --debug-dir "$top/usr/lib/debug"
	# The listing also has the client's name and the cluster's, which are no options.
	options=$("${ceph[@]}" "$top/usr/bin/ceph-conf" --conf /dev/null --dump-all |
		grep -E '^\w+ = ' | grep -cvE '^(name|cluster) = ')
	compare 'std::map<std::basic_string_view<char>, const Option&> node' count "$options" 0 options
	stop_server
}

# shellcheck disable=SC2317 # await calls it
is_reading_input() {
	[ "$(cut -d ' ' -f 1,2 "/proc/$server_pid/syscall")" = '0 0x0' ]
}

measure_ripgrep() {
	local patterns=5000
	seq -f 'order%.0f(-[a-z]+)?=\d+' "$patterns" >"$scratch/patterns"
	mkfifo "$scratch/input"
	build/real/ripgrep/rg --regex-size-limit 1G -f "$scratch/patterns" <"$scratch/input" &
	server_pid=$!
	exec 9>"$scratch/input"
	await is_reading_input
	take_census ripgrep any
	compare '(char, char)[n]' count $((2 * patterns)) 50 'classes in the patterns'
	compare 'u8[n]' count "$patterns" 1000 'patterns, and other strings'
	stop_server
	exec 9>&-
}

measure_redis
measure_memcached
measure_nginx
measure_ceph
measure_ripgrep
finish
