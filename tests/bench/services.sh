#!/usr/bin/env bash
# Debian's servers, stripped as they come, each with an incident: is the verdict right? And the cost of
# a service of 50 workers. With names, only those of: redis nginx gunicorn php postgres workers.
# shellcheck disable=SC2317 # the cases are called by name
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

need_packages jq procps time python3-setuptools libargon2-1 libsodium23 libapparmor1 libfcgi-bin
unpack_packages nginx gunicorn python3-gunicorn php8.2-fpm
tests/prepare/redis.sh
tests/prepare/postgres.sh
usr=$PWD/build/unpacked/usr run=$scratch/run server=0 client=0
chmod 777 "$scratch"
trap 'stop_server; stop_target; rm -rf "$scratch"' EXIT

stop_server() {
	local pid
	for pid in $client $server; do
		[ "$pid" -gt 0 ] || continue
		kill "$pid" 2>/dev/null || true
		wait "$pid" || true
	done
	server=0 client=0
}

# start_server SOCKET COMMAND...
start_server() {
	local socket=$1
	shift
	stop_server
	"$@" >"$scratch/log" 2>&1 &
	server=$!
	until [ -S "$socket" ]; do
		kill -0 "$server" || die "$1 did not start: $(tail -n 3 "$scratch/log")"
		sleep 0.1
	done
}

# Runs Python from standard input, with connect() for the server's socket.
start_client() {
	python3 -c "import socket, time
def connect():
    peer = socket.socket(socket.AF_UNIX)
    peer.connect('$1')
    return peer
$(cat)" &
	client=$!
}

watch() {
	rm -rf "$run"
	build/heapcensus attach "$server" --max-pause 10 -o "$run" "$@" >/dev/null 2>"$scratch/stderr" ||
		[ $? = 4 ] || die "attach failed: $(tail -n 3 "$scratch/stderr")"
	jq -r .verdict "$run/run.json" | sed 's/^/    /'
	judge "samples whose rows do not add up to their RSS" "$(python3 -c "
import collections, csv
sums = collections.Counter()
for row in csv.DictReader(open('$run/memory.csv')): sums[row['sample']] += int(row['resident'])
print(sum(row['status'] != 'skipped' and sums[row['sample']] != int(row['rss']) for row in csv.DictReader(open('$run/samples.csv'))))")" \
		"" "x == 0" none
}

# expect WHAT JQ-CONDITION
expect() {
	judge "$1" "$(jq "if $2 then 1 else 0 end" "$run/run.json")" "" "x == 1" yes
}

memory_csv() {
	build/heapcensus memory --tree "$server" --max-pause 10 --format csv 2>/dev/null >"$scratch/memory.csv" || [ $? = 4 ]
}

# The kernel's figure is read while the daemon runs, as that shares the libraries' pages too.
compare_pss() {
	local pid kernel=0
	rm -rf "$run"
	while read -r line; do
		[[ $line = *"sample 2 "* ]] || continue
		for pid in $server $(<"/proc/$server/task/$server/children"); do
			kernel=$((kernel + $(awk '$1 == "Pss:" { print $2 * 1024 }' "/proc/$pid/smaps_rollup")))
		done
	done < <(build/heapcensus attach --tree "$server" -n 3 -i 2s --max-pause 10 -o "$run" 2>&1 >/dev/null)
	judge "PSS against the kernel's" "$(calculate "100 * $(csv_column "$run/processes.csv" pss |
		paste -d, <(csv_column "$run/processes.csv" sample) - | awk -F, '$1 == 2 { sum += $2 } END { print sum }') / $kernel")" \
		% "x >= 98 && x <= 102" "within 2%"
}

try_redis() {
	ln -sf "$usr/bin/redis-check-rdb" "$scratch/redis-server"
	start_server "$scratch/redis" env LD_LIBRARY_PATH="$usr/lib/x86_64-linux-gnu" "$scratch/redis-server" \
		--port 0 --unixsocket "$scratch/redis" --save '' --client-output-buffer-limit 'pubsub 0 0 0'
	start_client "$scratch/redis" <<'PYTHON'
stalled, writer = connect(), connect()
stalled.sendall(b"subscribe news\r\n")
for batch in range(600):
    writer.sendall(b"".join(b"set session:%d %s\r\n" % (batch * 200 + n, b"v" * 60) for n in range(200)))
    writer.sendall(b"publish news %s\r\n" % (b"n" * 30000))
    writer.recv(1 << 20)
    time.sleep(0.05)
PYTHON
	watch -i 1s -n 12
	expect "keys and a stalled subscriber are two leaks" \
		'[.suspects[] | select(.leak <= 2) | .holder | split(" ")[0]] | unique | length >= 2'
}

try_nginx() {
	cat >"$scratch/nginx.conf" <<TEXT
daemon off; worker_processes 3; pid $scratch/nginx.pid; error_log $scratch/log; worker_rlimit_nofile 8000;
events { worker_connections 7000; }
http {
	access_log off; client_header_timeout 10m; client_body_temp_path $scratch; proxy_temp_path $scratch;
	fastcgi_temp_path $scratch; uwsgi_temp_path $scratch; scgi_temp_path $scratch;
	server { listen unix:$scratch/nginx; }
}
TEXT
	start_server "$scratch/nginx" "$usr/sbin/nginx" -e "$scratch/log" -c "$scratch/nginx.conf"
	start_client "$scratch/nginx" <<'PYTHON'
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
peers = []
for count in range(3500):
    peers.append(connect())
    peers[-1].sendall(b"GET / HTTP/1.1\r\nHost: example\r\n")
    time.sleep(0.004)
time.sleep(600)
PYTHON
	watch --tree -i 1s -n 10
	expect "the verdict names the workers and the holder" '.verdict | test("nginx\\[[0-9]+\\].*what holds it: ")'
	kill -STOP "$client"
	compare_pss
	kill -CONT "$client"
}

try_gunicorn() {
	cat >"$scratch/shop.py" <<'PYTHON'
import os
class Visit:
    def __init__(self): self.page = bytes(4000)
visits = []
try: leaks = os.mkdir("leaker") is None
except FileExistsError: leaks = False
def app(environ, start):
    if leaks: visits.extend(Visit() for _ in range(10))
    start("200 OK", [])
    return [b"ok"]
PYTHON
	start_server "$scratch/gunicorn" env PYTHONPATH="$usr/lib/python3/dist-packages" /usr/bin/python3 "$usr/bin/gunicorn" \
		--chdir "$scratch" --workers 3 --max-requests 500 --bind "unix:$scratch/gunicorn" shop:app
	start_client "$scratch/gunicorn" <<'PYTHON'
for count in range(9000):
    with connect() as peer:
        peer.sendall(b"GET / HTTP/1.0\r\n\r\n")
        peer.recv(4096)
    time.sleep(0.008)
PYTHON
	watch --tree -i 1s -n 24
	expect "the verdict names the one worker and the holder" \
		'(.suspects[0].pids | length == 1) and (.verdict | test("\\[[0-9]+\\].*what holds it: shop.visits"))'
	judge "processes that it has had" "$(csv_column "$run/processes.csv" pid | sort -u | wc -l)" "" "x > 4" "some recycled"
	kill -STOP "$client"
	compare_pss
	kill -CONT "$client"
}

try_php() {
	printf '[global]\nerror_log=%s/log\n[www]\nlisten=%s/php\npm=static\npm.max_children=2\n' "$scratch" "$scratch" >"$scratch/php.conf"
	# shellcheck disable=SC2016 # PHP's
	echo '<?php for (;;) { for ($i = 0; $i < 500; $i++) $kept[] = str_repeat("x", 200) . $i; usleep(50000); }' >"$scratch/leak.php"
	start_server "$scratch/php" "$usr/sbin/php-fpm8.2" -F -R -n -y "$scratch/php.conf"
	SCRIPT_FILENAME=$scratch/leak.php REQUEST_METHOD=GET cgi-fcgi -bind -connect "$scratch/php" </dev/null &
	client=$!
	watch --tree -i 1s -n 8
	expect "PHP's heap is blamed, with no all-clear" '.verdict | contains("PHP heap") and (contains("No suspects") | not)'
}

try_postgres() {
	local as=()
	[ "$(id -u)" != 0 ] || as=(setpriv --reuid=nobody)
	cp -a build/postgres "$scratch/"
	"${as[@]}" "$scratch/postgres/bin/initdb" --no-sync --locale=C -A trust -U me "$scratch/data" >/dev/null
	start_server "$scratch/.s.PGSQL.5432" "${as[@]}" "$scratch/postgres/bin/postgres" -F -D "$scratch/data" -h '' -k "$scratch"
	start_client "$scratch/.s.PGSQL.5432" <<PYTHON
import struct
def await_ready(peer):
    while not peer.recv(1 << 16).endswith(b"Z\0\0\0\5I"): pass
def ask(peer, text):
    peer.sendall(b"Q" + struct.pack("!i", len(text) + 5) + text + b"\0")
    await_ready(peer)
time.sleep(2)
peers = [connect() for _ in range(50)]
for peer in peers:
    peer.sendall(struct.pack("!ii", 35, 3 << 16) + b"user\0me\0database\0postgres\0\0")
    await_ready(peer)
ask(peers[0], b"CREATE TABLE numbers AS SELECT generate_series(1, 300000)")
for peer in peers: ask(peer, b"SELECT count(*) FROM numbers")
ask(peers[0], b"DO 'BEGIN PERFORM count(*) FROM pg_class; END'")
for count in range(3000): ask(peers[0], b"PREPARE p%d AS SELECT relname FROM pg_class WHERE relpages = %d" % (count, count))
open("$scratch/loaded", "w")
time.sleep(600)
PYTHON
	until [ -e "$scratch/loaded" ]; do
		kill -0 "$client"
		sleep 0.2
	done
	memory_csv
	local resident pss kernel=0 pid
	IFS=, read -r _ _ resident pss _ < <(grep '^shared,shared anonymous' "$scratch/memory.csv")
	for pid in $server $(<"/proc/$server/task/$server/children"); do
		kernel=$((kernel + $(awk '/^[0-9a-f]+-/ { is = /dev.zero/ } is && $1 == "Pss:" { sum += $2 } END { print sum * 1024 }' "/proc/$pid/smaps")))
	done
	show "PostgreSQL's shared buffers in all its processes' RSS" "$(calculate "$resident / 1e6")" MB
	judge "their PSS against the kernel's" "$(calculate "100 * $pss / $kernel")" % "x >= 98 && x <= 102" "within 2%"
	# The backend with the prepared statements is the largest.
	pid=$(ps --ppid "$server" -o pid= --sort=-size | awk 'NR == 1 { print $1 }')
	build/heapcensus census "$pid" --by root --max-pause 10 --format csv 2>/dev/null >"$scratch/roots.csv"
	sed -n '2s/^/    /p' "$scratch/roots.csv"
	judge "the backend's heap that is not the program's own" \
		"$(awk -F, 'NR > 1 { all += $2; if ($1 !~ /^postgres\+|^[A-Z]/) other += $2 } END { print 100 * other / all }' "$scratch/roots.csv")" \
		% "x < 5" "under 5%"
}

peak_kb() {
	rm -rf "$run"
	time_ms env time -f %M -o "$scratch/peak" build/heapcensus attach "$@" -n 6 -i 1ms --max-pause 10 -o "$run" >/dev/null
	cat "$scratch/peak"
}

one_by_one() {
	local pid
	for pid in "${pids[@]}"; do build/heapcensus census "$pid" --max-pause 10; done
}

try_workers() {
	make_in build tests/targets/workers >/dev/null
	start_target build/tests/targets/workers 50
	local pids alone all round
	read -ra pids < <(echo "$target_pid $(<"/proc/$target_pid/task/$target_pid/children")")
	for ((round = 0; round < 100; round++)); do ask_target "leak 0" >/dev/null; done
	alone=$(peak_kb "${pids[1]}") all=$(peak_kb --tree "$target_pid")
	judge "peak memory for 50 workers, against the largest alone" "$(calculate "$all / $alone")" x "x <= 1.3" "at most 1.3 x"
	judge "a sample of all, against a census of each" \
		"$(calculate "$(median_of time_ms build/heapcensus census --tree "$target_pid" --max-pause 10) / $(median_of time_ms one_by_one)")" \
		x "x <= 1" "no longer"
}

[ $# -gt 0 ] || set -- redis nginx gunicorn php postgres workers
for name; do
	echo "-- $name"
	"try_$name"
	stop_server
done
finish
