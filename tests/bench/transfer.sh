#!/usr/bin/env bash
# Moving the reference heap: through each stub and a relay beside memcpy, and to and from a snapshot
# beside zstd.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

need_packages zstd:zstd
make_in build tests/targets/shuffled_tree tests/bench/transfer >/dev/null
tree=build/tests/targets/shuffled_tree

later_rounds() {
	awk -v column="$1" 'NR > 1 { print $column }' "$scratch/rounds" | median
}

# measure WHAT TARGET [KEY]
measure() {
	build/tests/bench/transfer build/heapcensus-stub "$2" $((ROUNDS + 1)) "${@:3}" >"$scratch/rounds"
	show "first capture through $1" "$(awk '{ print $1; exit }' "$scratch/rounds")" ms
	show "later captures through $1" "$(later_rounds 1)" ms
	show "  memcpy of those $(later_rounds 3) MB" "$(later_rounds 2)" ms
}

# show_time WHAT COMMAND...: through a variable, so that a command that fails ends the script.
show_time() {
	local ms
	ms=$(median_of time_ms "${@:2}")
	show "$1" "$ms" ms
}

# By its socket, since a process id would do for the outside stub too.
start_target env LD_PRELOAD="$PWD/build/.libs/libheapcensus.so" HEAPCENSUS_SOCKET="$scratch/stub" \
	"$tree" "$NODES"
measure "the inside stub" "$scratch/stub"

start_target "$tree" "$NODES"
measure "the outside stub" "$target_pid"

# It ends with the target.
exec {relay}< <(
	exec {to_target}>&-
	build/heapcensus relay "$target_pid" --listen 127.0.0.1:0 --psk-file "$scratch/key" 2>&1
)
address=$(grep -m 1 -o '127.0.0.1:[0-9]*' <&"$relay")
ROUNDS=1 measure "a relay on loopback" "$address" "$scratch/key"

show_time "snapshot" build/heapcensus snapshot "$target_pid" --max-pause 5 -o "$scratch/saved"
show "  its size" "$(calculate "$(stat -c %s "$scratch/saved") / 1e6")" MB
show_time "census of the snapshot" build/heapcensus census "$scratch/saved"
show_time "  zstd -t of the snapshot" zstd -t "$scratch/saved"
show_time "  census of the process" build/heapcensus census "$target_pid" --max-pause 5
finish
