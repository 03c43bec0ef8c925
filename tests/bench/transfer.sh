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

start_target env LD_PRELOAD="$PWD/build/.libs/libheapcensus.so" HEAPCENSUS_SOCKET="$scratch/stub" \
	"$tree" "$NODES"
measure "the inside stub" "$target_pid"

start_target "$tree" "$NODES"
measure "the outside stub" "$target_pid"

# It ends with the target.
exec {relay}< <(
	exec {to_target}>&-
	build/heapcensus relay "$target_pid" --listen 127.0.0.1:0 --psk-file "$scratch/key" 2>&1
)
address=$(grep -m 1 -o '127.0.0.1:[0-9]*' <&"$relay")
ROUNDS=1 measure "a relay on loopback" "$address" "$scratch/key"

show "snapshot" "$(time_ms build/heapcensus snapshot "$target_pid" -o "$scratch/saved")" ms
show "  its size" "$(calculate "$(stat -c %s "$scratch/saved") / 1e6")" MB
show "census of the snapshot" "$(time_ms build/heapcensus census "$scratch/saved")" ms
show "  zstd -t of the snapshot" "$(time_ms zstd -t "$scratch/saved")" ms
show "  census of the process" "$(time_ms build/heapcensus census "$target_pid")" ms
finish
