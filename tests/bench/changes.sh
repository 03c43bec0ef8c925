#!/usr/bin/env bash
# Later samples of the reference heap through a relay on loopback, beside local ones. One page in a
# hundred changes between two samples.
set -euo pipefail
# shellcheck source=tests/bench/common.bash
. tests/bench/common.bash

make_in build tests/targets/shuffled_tree >/dev/null
tree=build/tests/targets/shuffled_tree

measure() {
	local nearby far address relay first
	nearby=$(touched_sample_ms "$target_pid")
	# It ends with the target.
	exec {relay}< <(
		exec {to_target}>&-
		build/heapcensus relay "$target_pid" --listen 127.0.0.1:0 --psk-file "$scratch/key" 2>&1
	)
	address=$(grep -m 1 -o '127.0.0.1:[0-9]*' <&"$relay")
	far=$(touched_sample_ms "$address" --psk-file "$scratch/key")
	csv_column "$scratch/run/samples.csv" transferred >"$scratch/bytes"
	first=$(head -n 1 "$scratch/bytes")
	show "a later local sample through the $1 stub" "$nearby" ms
	judge "  through a relay ($far ms)" "$(calculate "$far / $nearby")" x "x <= 1.5" "at most 1.5 x"
	judge "  its bytes, of the first one's $first" \
		"$(calculate "100 * $(tail -n +2 "$scratch/bytes" | median) / $first")" % "x <= 3" "at most 3%"
}

start_target "$tree" "$NODES"
measure outside
start_target env LD_PRELOAD="$PWD/build/.libs/libheapcensus.so" HEAPCENSUS_SOCKET="$scratch/stub" \
	"$tree" "$NODES"
measure inside
finish
